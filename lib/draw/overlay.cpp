#include "draw/overlay.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "draw/mask_painter.h"
#include "draw/zone_painter.h"

namespace nnpipe {

namespace {

int usualTextSize(Size frame)
{
    const double side = std::sqrt(static_cast<double>(frame.width) * frame.height);
    return std::max(11, static_cast<int>(std::lround(side / 52)));
}

/* Such as a class's name and a percentage, rendered apart so that each stays in the cache. */
struct Caption {
    std::vector<std::shared_ptr<const AlphaMask>> words;

    Size size(const Style &style) const
    {
        Size size = {style.gap, 0};
        for (const auto &word : words)
            size = {size.width + word->size.width + style.gap,
                    std::max(size.height, word->size.height)};
        return {evenUp(size.width), evenUp(size.height + style.line)};
    }
};

/* A landmark or pose model's box only repeats its parent's. */
bool isFigureOf(const Detection *parent, const Detection &detection)
{
    return parent && !detection.keypoints.empty();
}

/* Calls `visit` with each detection and its parent, the best first and parents before children. */
template <typename Visit>
void visitAll(const Predictions &predictions, const Detection *parent, Visit &visit)
{
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
        const Detection &detection = (*predictions.detections)[i];
        visit(detection, parent);
        if (detection.children)
            visitAll(*detection.children, &detection, visit);
    }
}

std::vector<Classification> bestOfEachModel(const Detection &parent)
{
    std::vector<Classification> best;
    if (!parent.children || !parent.children->classifications)
        return best;
    for (const Classification &one : *parent.children->classifications) {
        if (std::ranges::none_of(best, [&](const Classification &other) {
                return other.category.model == one.category.model;
            }))
            best.push_back(one);
    }
    return best;
}

void paintMaps(Canvas &canvas, const Predictions &predictions, const Transform &toCanvas,
               float opacity)
{
    for (const auto &map : predictions.depthMaps)
        paintDepthMap(canvas, *map, toCanvas, opacity);
    for (const auto &map : predictions.classMaps)
        paintClassMap(canvas, *map, toCanvas, opacity);
    if (!predictions.detections)
        return;
    for (auto found = predictions.detections->rbegin(); found != predictions.detections->rend();
         ++found) {
        if (found->mask)
            paintClassMap(canvas, *found->mask, toCanvas, opacity);
        if (found->children)
            paintMaps(canvas, *found->children, toCanvas, opacity);
    }
}

struct Label {
    Caption caption;
    Rect plate;
    Color color;
};

AlphaMask makeDisc(float radius)
{
    const int side = evenUp(static_cast<int>(std::ceil(2 * radius)) + 1);
    const float centre = static_cast<float>(side - 1) / 2;
    AlphaMask disc{{side, side}};
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
            const float distance =
                std::hypot(static_cast<float>(x) - centre, static_cast<float>(y) - centre);
            disc.coverage.push_back(
                std::lround(std::clamp(radius + 0.5F - distance, 0.0F, 1.0F) * 255));
        }
    }
    return disc;
}

/* The drawing of one frame. */
class Drawing
{
public:
    Drawing(Canvas &canvas, TextCache &text, const Transform &toCanvas, int textSize)
        : canvas_(canvas), text_(text), toCanvas_(toCanvas), style_(textSize),
          tallies_(canvas, text, toCanvas, style_)
    {
    }

    /* The best result lies over the others. */
    void drawBoxes(const Predictions &predictions, const Detection *parent = nullptr)
    {
        if (!predictions.detections)
            return;
        for (auto detection = predictions.detections->rbegin();
             detection != predictions.detections->rend(); ++detection) {
            const Color color = colorOfClass(detection->category.classId);
            for (size_t i = 1; i < detection->trail.size(); i++)
                drawLine(detection->trail[i - 1], detection->trail[i], color);
            const Polygon &corners = detection->corners;
            if (corners.empty() && !isFigureOf(parent, *detection))
                drawOutline(rectOf(detection->box), color);
            for (size_t i = 0; i < corners.size(); i++)
                drawLine(corners[i], corners[(i + 1) % corners.size()], color);
            if (detection->children)
                drawBoxes(*detection->children, &*detection);
            drawKeypoints(*detection);
        }
    }

    /* Labels keep off the panel and each other where they can. */
    void drawLabels(const Predictions &predictions)
    {
        /* Placing compares every pair, and more labels than this could not be read anyway. */
        constexpr size_t kMostLabels = 300;
        std::vector<Label> labels;
        const auto place = [&](const Detection &detection, const Detection *parent) {
            if (labels.size() >= kMostLabels || isFigureOf(parent, detection))
                return;
            labels.push_back(
                placeLabel(detection, detection.category, detection.score, detection.trackId));
            for (const Classification &best : bestOfEachModel(detection))
                labels.push_back(placeLabel(detection, best.category, best.score, 0));
        };
        visitAll(predictions, nullptr, place);
        for (auto label = labels.rbegin(); label != labels.rend(); ++label) {
            canvas_.fill(label->plate, label->color);
            drawCaption(label->caption, label->plate, textColorOn(label->color));
        }
    }

    void drawZones(const std::vector<ZoneCounts> &zoneCounts)
    {
        for (const ZoneCounts &counts : zoneCounts)
            tallies_.drawOutline(counts);
    }

    void drawCounts(const std::vector<ZoneCounts> &zoneCounts)
    {
        for (const ZoneCounts &counts : zoneCounts)
            taken_.push_back(tallies_.drawPlate(counts, taken_));
    }

    /* Results for the whole frame are listed in its top left corner. */
    void drawPanel(const std::vector<std::pair<Category, float>> &entries)
    {
        constexpr uint8_t kPanelAlpha = 200;
        const int swatch = 2 * style_.line;
        std::vector<Caption> captions;
        int width = 0;
        for (const auto &[category, value] : entries) {
            captions.push_back(captionOf(category, value, 2 * style_.gap + swatch));
            width = std::max(width, captions.back().size(style_).width + style_.gap);
        }

        const Rect &bounds = canvas_.bounds();
        const int left = evenUp(bounds.x) + style_.gap;
        int top = evenUp(bounds.y) + style_.gap;
        for (size_t i = 0; i < captions.size(); i++) {
            const Rect row = {left + swatch, top, width, captions[i].size(style_).height};
            if (row.bottom() > bounds.bottom() && i > 0)
                break;
            canvas_.fill({left, top, swatch, row.height}, colorOfClass(entries[i].first.classId));
            canvas_.fill(row, kInk, kPanelAlpha);
            drawCaption(captions[i], row, kWhite);
            taken_.push_back({left, top, swatch + width, row.height});
            top = row.bottom();
        }
    }

private:
    Rect rectOf(const Box &box) const
    {
        const Box placed = toCanvas_.apply(box);
        const int left = nearestEven(placed.x1);
        const int top = nearestEven(placed.y1);
        const Rect rect = {left, top, std::max(2, nearestEven(placed.x2) - left),
                           std::max(2, nearestEven(placed.y2) - top)};
        return keptInside(rect, canvas_.bounds());
    }

    void drawOutline(const Rect &box, Color color)
    {
        const int line = style_.line;
        for (const Rect &side : {Rect{box.x, box.y, box.width, line},
                                 Rect{box.x, box.bottom() - line, box.width, line},
                                 Rect{box.x, box.y, line, box.height},
                                 Rect{box.right() - line, box.y, line, box.height}})
            canvas_.fill(side.intersected(box), color);
    }

    void drawLine(Point from, Point to, Color color)
    {
        canvas_.line(toCanvas_.apply(from), toCanvas_.apply(to), static_cast<float>(style_.line),
                     color);
    }

    void drawKeypoints(const Detection &detection)
    {
        /* Joints that are hidden or out of the picture have a low score. */
        constexpr float kLeastVisible = 0.3F;
        /* A mesh's dots would cover the face. */
        constexpr size_t kMostLargeDots = 40;
        const std::vector<Keypoint> &keypoints = detection.keypoints;
        if (keypoints.empty())
            return;
        const float least = std::min(kLeastVisible, detection.score);
        const Color own = colorOfClass(detection.category.classId);
        for (const auto &[from, to] : detection.skeleton ? *detection.skeleton : Skeleton()) {
            if (keypoints[from].score >= least && keypoints[to].score >= least)
                drawLine(keypoints[from].position, keypoints[to].position, own);
        }

        const float radius =
            static_cast<float>(style_.line) * (keypoints.size() > kMostLargeDots ? 0.4F : 1);
        const std::array discs = {std::pair(&discOf(radius * 1.6F), kWhite),
                                  std::pair(&discOf(radius * 1.1F), own)};
        for (const Keypoint &keypoint : keypoints) {
            const Point point = toCanvas_.apply(keypoint.position);
            if (!std::isfinite(point.x + point.y) || keypoint.score < least)
                continue;
            for (const auto &[disc, color] : discs)
                canvas_.blit(*disc, nearestEven(point.x) - disc->size.width / 2,
                             nearestEven(point.y) - disc->size.height / 2, color);
        }
    }

    const AlphaMask &discOf(float radius)
    {
        const auto known = discs_.find(radius);
        return known == discs_.end() ? discs_[radius] = makeDisc(radius) : known->second;
    }

    /* On top of the box, or else at the first of its other edges that is still free. */
    Label placeLabel(const Detection &detection, const Category &category, float score,
                     uint64_t trackId)
    {
        const Caption caption = captionOf(category, score, 0, trackId);
        const Size size = caption.size(style_);
        /* An oriented box's label stands on its top corner. */
        Box anchor = detection.box;
        const auto top =
            std::min_element(detection.corners.begin(), detection.corners.end(),
                             [](Point a, Point b) { return a.y + a.x / 8 < b.y + b.x / 8; });
        if (top != detection.corners.end())
            anchor.x1 = std::clamp(top->x, anchor.x1, anchor.x2);
        const Rect box = rectOf(anchor);
        const auto plateAt = [&](int y) {
            return keptInside({box.x, y, size.width, size.height}, canvas_.bounds());
        };
        const auto isFree = [&](int y) {
            return std::all_of(taken_.begin(), taken_.end(), [&](const Rect &taken) {
                return taken.intersected(plateAt(y)).empty();
            });
        };

        const std::array tops = {box.y + style_.line - size.height, box.y + style_.line,
                                 box.bottom() - style_.line, box.bottom() - size.height};
        const auto *free = std::find_if(tops.begin(), tops.end(), isFree);
        taken_.push_back(plateAt(free == tops.end() ? tops.front() : *free));
        return {caption, taken_.back(), colorOfClass(category.classId)};
    }

    /* `reserved` is the width of the frame that the caption may not use. */
    Caption captionOf(const Category &category, float value, int reserved, uint64_t trackId = 0)
    {
        int room = canvas_.bounds().width - reserved - 3 * style_.gap;
        Caption caption;
        const auto prepend = [&](const std::string &word) {
            caption.words.insert(caption.words.begin(), text_.get(word, style_.text, room));
            room -= caption.words.front()->size.width + style_.gap;
        };
        prepend(fmt::format("{:.0f}%", value * 100));
        if (trackId)
            prepend(fmt::format("#{}", trackId % kTrackIdsPerStage));
        const bool named = !category.label.empty() && text_.canShow(category.label);
        prepend(named ? category.label : fmt::format("class {}", category.classId));
        return caption;
    }

    /* The last word stands at the right, so that a panel's numbers line up. */
    void drawCaption(const Caption &caption, const Rect &plate, Color color)
    {
        int x = plate.x + style_.gap;
        for (const auto &word : caption.words) {
            if (&word == &caption.words.back())
                x = plate.right() - style_.gap - word->size.width;
            canvas_.blit(*word, x, plate.y + (plate.height - word->size.height) / 2, color);
            x += word->size.width + style_.gap;
        }
    }

    Canvas &canvas_;
    TextCache &text_;
    Transform toCanvas_;
    Style style_;
    ZonePainter tallies_;
    std::map<float, AlphaMask> discs_;
    /* Where there is text already. */
    std::vector<Rect> taken_;
};

std::vector<std::pair<Category, float>> panelEntries(const FrameResults &results, float opacity)
{
    /* Specks would make the legend flicker. */
    constexpr float kLeastShare = 0.005F;
    constexpr size_t kMostEntries = 20;

    std::vector<std::pair<Category, float>> entries;
    if (results.classifications) {
        for (const Classification &classification : *results.classifications)
            entries.emplace_back(classification.category, classification.score);
    }
    if (results.segments && opacity > 0) {
        for (const Segment &segment : *results.segments) {
            if (!segment.background && segment.share >= kLeastShare)
                entries.emplace_back(segment.category, segment.share);
        }
    }
    entries.resize(std::min(entries.size(), kMostEntries));
    return entries;
}

} // namespace

bool Overlay::shows(const FrameResults &results, float opacity)
{
    const auto isForeground = [](const Segment &segment) { return !segment.background; };
    return !results.zoneCounts.empty() || (results.detections && !results.detections->empty()) ||
           (results.classifications && !results.classifications->empty()) ||
           (!results.depthMaps.empty() && opacity > 0) ||
           (results.segments && opacity > 0 &&
            std::any_of(results.segments->begin(), results.segments->end(), isForeground));
}

void Overlay::draw(Canvas &canvas, const FrameResults &results, const Transform &toCanvas,
                   float opacity, std::optional<int> textSize)
{
    paintMaps(canvas, results, toCanvas, opacity);
    const int stated = textSize.value_or(0);
    Drawing drawing(canvas, text_, toCanvas,
                    stated > 0 ? stated : usualTextSize(canvas.bounds().size()));
    drawing.drawZones(results.zoneCounts);
    drawing.drawBoxes(results);
    if (textSize == 0)
        return;
    drawing.drawPanel(panelEntries(results, opacity));
    drawing.drawCounts(results.zoneCounts);
    drawing.drawLabels(results);
}

} // namespace nnpipe

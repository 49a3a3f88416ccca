#include "draw/overlay_layout.h"

#include <algorithm>
#include <cmath>

#include "draw/caption.h"
#include "draw/label_placer.h"
#include "draw/zone_layout.h"

namespace nnpipe {

namespace {

/* In pixels. Smaller text does not survive a video encoder. */
constexpr int kSmallestText = 11;

int usualTextSize(Size frame)
{
    const double side = std::sqrt(static_cast<double>(frame.width) * frame.height);
    return std::max(kSmallestText, static_cast<int>(std::lround(side / 52)));
}

/* A landmark or pose model's box only repeats its parent's. */
bool repeatsParent(const Detection *parent, const Detection &detection)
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

/* A detection that is on no track has its parent's colour, or grey. */
Color colorOf(const Detection &detection, const Detection *parent, ColorBy colorBy)
{
    constexpr Color kUntracked = {170, 174, 182};
    if (colorBy == ColorBy::Class)
        return colorOfClass(detection.category.classId);
    const uint64_t id = detection.trackId || !parent ? detection.trackId : parent->trackId;
    return id ? colorOfClass(static_cast<int>((id - 1) % kTrackIdsPerStage)) : kUntracked;
}

void addMaps(const Predictions &predictions, const Detection *parent,
             const OverlayLayout::Options &options, DisplayList &shapes)
{
    for (const auto &map : predictions.depthMaps)
        shapes.emplace_back(shape::HeatMap{map, options.toImage, options.opacity});
    for (const auto &map : predictions.classMaps)
        shapes.emplace_back(shape::Mask{map, options.toImage, options.opacity});
    if (!predictions.detections)
        return;
    for (auto found = predictions.detections->rbegin(); found != predictions.detections->rend();
         ++found) {
        if (found->mask)
            shapes.emplace_back(shape::Mask{found->mask, options.toImage, options.opacity,
                                            colorOf(*found, parent, options.colorBy)});
        if (found->children)
            addMaps(*found->children, &*found, options, shapes);
    }
}

struct PanelRow {
    std::vector<std::string> words;
    int classId = 0;
};

/* The layout of one frame. */
class FrameLayout
{
public:
    FrameLayout(DisplayList &shapes, TextCache &text, const OverlayLayout::Options &options,
                int textSize)
        : shapes_(shapes), text_(text), options_(options), style_(textSize),
          zones_(shapes, text, options, style_), placer_(options.bounds)
    {
    }

    /* The best result lies over the others. */
    void addBoxes(const Predictions &predictions, const Detection *parent = nullptr)
    {
        if (!predictions.detections)
            return;
        for (auto detection = predictions.detections->rbegin();
             detection != predictions.detections->rend(); ++detection) {
            const Color color = colorOf(*detection, parent, options_.colorBy);
            for (size_t i = 1; i < detection->trail.size(); i++)
                addLine(detection->trail[i - 1], detection->trail[i], color);
            const Polygon &corners = detection->corners;
            if (corners.empty() && !repeatsParent(parent, *detection))
                addOutline(rectOf(detection->box), color);
            for (size_t i = 0; i < corners.size(); i++)
                addLine(corners[i], corners[(i + 1) % corners.size()], color);
            if (detection->children)
                addBoxes(*detection->children, &*detection);
            addKeypoints(*detection, color);
        }
    }

    /* The best results get their labels first, and one for which there is no room is left out. */
    void addLabels(const Predictions &predictions)
    {
        /* Each is compared with every box, and more labels than this could not be read anyway. */
        constexpr size_t kMostLabels = 300;
        const auto protect = [&](const Detection &detection, const Detection *parent) {
            const Rect box = rectOf(detection.box);
            const int line = outlineWidthOf(box);
            const Rect inside = {box.x + line, box.y + line, box.width - 2 * line,
                                 box.height - 2 * line};
            if (!repeatsParent(parent, detection))
                placer_.addObject(inside.empty() ? box : inside);
        };
        visitAll(predictions, nullptr, protect);

        size_t tried = 0;
        const auto place = [&](const Detection &detection, const Detection *parent) {
            if (!repeatsParent(parent, detection) && tried++ < kMostLabels)
                addLabelsOf(detection, colorOf(detection, parent, options_.colorBy));
        };
        visitAll(predictions, nullptr, place);
    }

    void addZones(const std::vector<ZoneCounts> &zoneCounts)
    {
        for (const ZoneCounts &counts : zoneCounts)
            zones_.addOutline(counts);
    }

    void addCounts(const std::vector<ZoneCounts> &zoneCounts)
    {
        for (const ZoneCounts &counts : zoneCounts)
            placer_.reserve(zones_.addPlate(counts, placer_.taken()));
    }

    /* Results for the whole frame are listed in its top left corner. */
    void addPanel(const std::vector<PanelRow> &entries)
    {
        constexpr uint8_t kPanelAlpha = 200;
        const int swatch = 2 * style_.line;
        std::vector<Caption> captions;
        int width = 0;
        for (const PanelRow &entry : entries) {
            captions.emplace_back(entry.words, text_, style_,
                                  bounds_.width - 2 * style_.gap - swatch);
            width = std::max(width, captions.back().size().width + style_.gap);
        }

        const int left = evenUp(bounds_.x) + style_.gap;
        int top = evenUp(bounds_.y) + style_.gap;
        for (size_t i = 0; i < captions.size(); i++) {
            const Rect row = {left + swatch, top, width, captions[i].size().height};
            if (row.bottom() > bounds_.bottom() && i > 0)
                break;
            shapes_.emplace_back(shape::Rectangle{{left, top, swatch, row.height},
                                                  colorOfClass(entries[i].classId)});
            shapes_.emplace_back(shape::Rectangle{row, kInk, kPanelAlpha});
            captions[i].addTo(shapes_, row, kWhite);
            placer_.reserve({left, top, swatch + width, row.height});
            top = row.bottom();
        }
    }

private:
    Rect rectOf(const Box &box) const
    {
        const Box placed = toImage_.apply(box);
        const int left = nearestEven(placed.x1);
        const int top = nearestEven(placed.y1);
        const Rect rect = {left, top, std::max(2, nearestEven(placed.x2) - left),
                           std::max(2, nearestEven(placed.y2) - top)};
        return keptInside(rect, bounds_);
    }

    /* The usual outline would fill a small box. */
    int outlineWidthOf(const Rect &box) const
    {
        const int fitting = std::min(box.width, box.height) / 16 * 2;
        return options_.lineWidth.value_or(std::clamp(fitting, 2, style_.line));
    }

    void addOutline(const Rect &box, Color color)
    {
        const int line = outlineWidthOf(box);
        if (line == 0)
            return;
        for (const Rect &side : {Rect{box.x, box.y, box.width, line},
                                 Rect{box.x, box.bottom() - line, box.width, line},
                                 Rect{box.x, box.y, line, box.height},
                                 Rect{box.right() - line, box.y, line, box.height}})
            shapes_.emplace_back(shape::Rectangle{side.intersected(box), color});
    }

    void addLine(Point from, Point to, Color color)
    {
        if (const int width = options_.lineWidth.value_or(style_.line); width > 0)
            shapes_.emplace_back(shape::Line{toImage_.apply(from), toImage_.apply(to),
                                             static_cast<float>(width), color});
    }

    void addKeypoints(const Detection &detection, Color own)
    {
        /* Joints that are hidden or out of the picture have a low score. */
        constexpr float kLeastVisible = 0.3F;
        /* A mesh's dots would cover the face. */
        constexpr size_t kMostLargeDots = 40;
        const std::vector<Keypoint> &keypoints = detection.keypoints;
        if (keypoints.empty())
            return;
        const float least = std::min(kLeastVisible, detection.score);
        for (const auto &[from, to] : detection.skeleton ? *detection.skeleton : Skeleton()) {
            if (keypoints[from].score >= least && keypoints[to].score >= least)
                addLine(keypoints[from].position, keypoints[to].position, own);
        }

        const float radius =
            static_cast<float>(style_.line) * (keypoints.size() > kMostLargeDots ? 0.4F : 1);
        for (const Keypoint &keypoint : keypoints) {
            const Point point = toImage_.apply(keypoint.position);
            if (!std::isfinite(point.x + point.y) || keypoint.score < least)
                continue;
            shapes_.emplace_back(shape::Disc{point, radius * 1.6F, kWhite});
            shapes_.emplace_back(shape::Disc{point, radius * 1.1F, own});
        }
    }

    /* The usual label loses its score where it has no room, and then all but its track's id. */
    void addLabelsOf(const Detection &detection, Color color)
    {
        static const std::array kUsual = {LabelFormat::parse("{label} #{id} {score}", ""),
                                          LabelFormat::parse("{label} #{id}", ""),
                                          LabelFormat::parse("#{id}", "")};
        /* What is read on an object says more than its class, so it gets the first place. */
        const std::vector<std::string> texts =
            options_.labelFormat ? std::vector<std::string>() : textsIn(detection);
        for (const std::string &text : texts)
            addLabel({text}, detection, color);
        if (!texts.empty() && detection.category.label == "text" && detection.attributes.empty())
            return;
        for (const LabelFormat &format : options_.labelFormat
                                             ? std::span(options_.labelFormat, 1)
                                             : std::span<const LabelFormat>(kUsual)) {
            if (addLabel(wordsOf(format, detection, text_), detection, color))
                break;
        }
        if (options_.labelFormat)
            return;
        for (const Classification &best : bestOfEachModel(detection))
            addLabel({nameToDraw(best.category, text_), asPercentage(best.score)}, detection,
                     options_.colorBy == ColorBy::Class ? colorOfClass(best.category.classId)
                                                        : color);
        for (const std::string &attribute : textsOf(detection.attributes))
            addLabel({attribute}, detection, color);
    }

    /* It has few steps, so that the label of an object that moves seldom changes. */
    Style labelStyleOf(const Detection &detection) const
    {
        if (options_.textSize)
            return style_;
        const Rect box = rectOf(detection.box);
        const double side = std::sqrt(static_cast<double>(box.width) * box.height) / style_.text;
        const int quarters = side >= 4 ? 4 : side >= 2.5 ? 3 : 2;
        return Style(std::max(kSmallestText, style_.text * quarters / 4));
    }

    bool addLabel(const std::vector<std::string> &words, const Detection &detection, Color color)
    {
        if (words.empty())
            return false;
        /* An oriented box's label stands on its top corner. */
        Box anchor = detection.box;
        const auto top =
            std::min_element(detection.corners.begin(), detection.corners.end(),
                             [](Point a, Point b) { return a.y + a.x / 8 < b.y + b.x / 8; });
        if (top != detection.corners.end())
            anchor.x1 = std::clamp(top->x, anchor.x1, anchor.x2);
        const Rect box = rectOf(anchor);
        const Caption caption(words, text_, labelStyleOf(detection), bounds_.width);
        const std::optional<Rect> plate =
            placer_.place(caption.size(), box, outlineWidthOf(rectOf(detection.box)));
        if (!plate)
            return false;
        shapes_.emplace_back(shape::Rectangle{*plate, color});
        caption.addTo(shapes_, *plate, textColorOn(color));
        return true;
    }

    DisplayList &shapes_;
    TextCache &text_;
    const OverlayLayout::Options &options_;
    const Rect &bounds_ = options_.bounds;
    const Transform &toImage_ = options_.toImage;
    Style style_;
    ZoneLayout zones_;
    LabelPlacer placer_;
};

std::vector<PanelRow> panelEntries(const FrameResults &results, float opacity,
                                   const TextCache &text)
{
    /* Specks would make the legend flicker. */
    constexpr float kLeastShare = 0.005F;
    constexpr size_t kMostEntries = 20;

    std::vector<PanelRow> entries;
    const auto add = [&](const Category &category, float value) {
        if (entries.size() < kMostEntries)
            entries.push_back(
                {{nameToDraw(category, text), asPercentage(value)}, category.classId});
    };
    for (std::string &attribute : textsOf(results.attributes))
        entries.push_back({{std::move(attribute), ""}});
    for (const Text &read : results.texts.value_or(std::vector<Text>()))
        entries.push_back({{asOneLine(read.text), asPercentage(read.score)}});
    if (results.classifications) {
        for (const Classification &classification : *results.classifications)
            add(classification.category, classification.score);
    }
    if (results.segments && opacity > 0) {
        for (const Segment &segment : *results.segments) {
            if (!segment.background && segment.share >= kLeastShare)
                add(segment.category, segment.share);
        }
    }
    entries.resize(std::min(entries.size(), kMostEntries));
    return entries;
}

} // namespace

bool OverlayLayout::shows(const FrameResults &results, float opacity)
{
    const auto isForeground = [](const Segment &segment) { return !segment.background; };
    return !results.zoneCounts.empty() || (results.detections && !results.detections->empty()) ||
           (results.classifications && !results.classifications->empty()) ||
           (results.texts && !results.texts->empty()) || !results.attributes.empty() ||
           (!results.depthMaps.empty() && opacity > 0) ||
           (results.segments && opacity > 0 &&
            std::any_of(results.segments->begin(), results.segments->end(), isForeground));
}

void OverlayLayout::layOut(const FrameResults &results, const Options &options, DisplayList &shapes)
{
    addMaps(results, nullptr, options, shapes);
    const Orientation &turn = results.orientation;
    if (!turn.turns())
        return layOutUpright(results, options, shapes);

    /* With even sides, what is laid out on whole chroma samples is turned back onto such. */
    const Size image = {evenUp(options.bounds.right()), evenUp(options.bounds.bottom())};
    FrameResults upright = results.movedTo(image, options.toImage.apply(Box::of(results.frame)));
    upright.turn(turn, image);
    for (ZoneCounts &counts : upright.zoneCounts) {
        for (Point &point : counts.points)
            point = turn.apply(point, image);
        /* A line's arrow points to its right, which a mirror would change. */
        if (turn.mirrors())
            std::ranges::reverse(counts.points);
    }
    const size_t first = shapes.size();
    Options turned = options;
    turned.bounds = turn.apply(options.bounds, image);
    turned.toImage = {};
    layOutUpright(upright, turned, shapes);
    turnShapes(std::span(shapes).subspan(first), turn.inverse(), turn.apply(image));
}

void OverlayLayout::layOutUpright(const FrameResults &results, const Options &options,
                                  DisplayList &shapes)
{
    const int stated = options.textSize.value_or(0);
    FrameLayout layout(shapes, text_, options,
                       stated > 0 ? stated : usualTextSize(options.bounds.size()));
    layout.addZones(results.zoneCounts);
    layout.addBoxes(results);
    if (options.textSize == 0)
        return;
    layout.addPanel(panelEntries(results, options.opacity, text_));
    layout.addCounts(results.zoneCounts);
    layout.addLabels(results);
}

} // namespace nnpipe

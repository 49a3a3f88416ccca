#include "decode/output_layout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/text.h"

namespace nnpipe {

namespace {

/* A finer map is a segmenter's. */
constexpr int kFinestStride = 4;
constexpr size_t kMostAnchorsPerCell = 16;

size_t countIn(const Tensors &outputs, const Columns &count, size_t rows)
{
    const float stated = count ? std::round(count.real(outputs, 0)) : INFINITY;
    return stated >= static_cast<float>(rows) ? rows : stated > 0 ? static_cast<size_t>(stated) : 0;
}

/* 0 if the layout is for another number of grids. */
size_t anchorsAt(const GridLayout &layout, size_t level, size_t levels)
{
    const std::vector<int> &each = layout.anchorsPerCell;
    return each.size() == 1 || each.size() == levels ? each[level % each.size()] : 0;
}

class LayoutFinder
{
public:
    LayoutFinder(const Head &head, const DecodeContext &context, const Tensors &outputs)
        : head_(head), context_(context), outputs_(outputs), matcher_{head, context, outputs},
          repeats_(repeatsOf(head.columns))
    {
    }

    std::vector<OutputLayout> run()
    {
        if (!sortOutputs() || tables_.empty() || tables_.size() % matcher_.slots.size() != 0)
            return {};
        std::vector<OutputLayout> found;
        for (const std::vector<TableView> &views : choicesOfViews())
            fit(views, found);
        return found;
    }

private:
    /* The views of each grid, by falling number of rows. */
    using Groups = std::map<size_t, std::vector<TableView>, std::greater<>>;

    std::optional<size_t> outputNamed(const std::string &name) const
    {
        for (size_t i = 0; i < outputs_.size(); i++) {
            const std::string &own = outputs_[i].info.name;
            if (own == name || own == name + ":0" ||
                context_.hints.namesOf(own) == fmt::format("{} {}", own, name))
                return i;
        }
        return parseInteger(name, 0, static_cast<int>(outputs_.size()) - 1);
    }

    std::optional<TableView> prototypesIn(size_t output) const
    {
        std::optional<TableView> finest;
        for (const TableView &view : viewsOf(outputs_, output, context_.input, 1)) {
            /* A cube lies as the input does. */
            const bool isFiner =
                !finest || view.rows > finest->rows ||
                (view.rows == finest->rows && context_.inputLayout == Layout::Nchw);
            if (view.stride > 0 && view.anchors == 1 && isFiner)
                finest = view;
        }
        return finest;
    }

    /* The count is the smallest output, and the prototypes are the finest grid. */
    size_t takeWholeOutput(Part part)
    {
        const auto merit = [&](size_t output) {
            const TensorInfo &info = outputs_[output].info;
            const bool named = containsAny(context_.hints.namesOf(info.name), {"num", "count"});
            if (part == Part::Count)
                return info.elements() != 1 ? 0 : 100 - info.shape.size() + (named ? 100 : 0);
            return prototypesIn(output).value_or(TableView()).rows;
        };
        const auto best = std::max_element(tables_.begin(), tables_.end(),
                                           [&](size_t a, size_t b) { return merit(a) < merit(b); });
        const size_t output = *best;
        tables_.erase(best);
        return output;
    }

    /* Rockchip leaves the boxes raw for each stride, but decodes all keypoints into 1 x K x 3 x N.
     */
    void takeDecodedKeypoints()
    {
        const auto found = std::ranges::find_if(tables_, [&](size_t output) {
            const Shape &shape = outputs_[output].info.shape;
            return shape.size() == 4 && shape[0] == 1 && shape[2] == 3 &&
                   std::ranges::any_of(head_.layouts, [&](const GridLayout &layout) {
                       return !levelsWithRows(layout, context_.input, shape[3]).empty();
                   });
        });
        if (found == tables_.end() || matcher_.slots.size() < 2 ||
            matcher_.slots.back()->fields.size() != 1 ||
            !matcher_.slots.back()->has(Part::Keypoints))
            return;
        const Shape &shape = outputs_[*found].info.shape;
        decodedKeypoints_ = {.output = *found,
                             .rowStride = 1,
                             .columnStride = static_cast<size_t>(shape[3]),
                             .count = static_cast<size_t>(shape[1] * shape[2])};
        tables_.erase(found);
        matcher_.slots.pop_back();
    }

    /* False if there are some, and they are not one for each row. */
    bool addDecodedKeypoints(OutputLayout &to) const
    {
        to.hasDecodedKeypoints = bool(decodedKeypoints_);
        if (!to.hasDecodedKeypoints)
            return true;
        for (Block &block : to.blocks) {
            block.parts[Part::Keypoints] = decodedKeypoints_;
            block.parts[Part::Keypoints].offset = block.firstPrior;
        }
        return to.blocks.size() == to.levels.size() && to.rows() == decodedKeypoints_.columnStride;
    }

    /* Sets aside the outputs that are not tables. With names, the rest come in the plan's order. */
    bool sortOutputs()
    {
        const bool named = !head_.columns[0].output.empty();
        tables_.resize(named ? 0 : outputs_.size());
        std::iota(tables_.begin(), tables_.end(), 0);

        for (const OutputColumns &slot : head_.columns) {
            const Part part = slot.fields[0].part;
            const size_t stated = named ? outputNamed(slot.output).value_or(SIZE_MAX) : SIZE_MAX;
            if (named ? stated == SIZE_MAX : tables_.empty())
                return false;
            if (part != Part::Count && part != Part::Prototypes) {
                matcher_.slots.push_back(&slot);
                if (named)
                    tables_.push_back(stated);
                continue;
            }

            const size_t output = named ? stated : takeWholeOutput(part);
            if (part == Part::Count ? outputs_[output].info.elements() != 1 : !prototypesIn(output))
                return false;
            if (part == Part::Count)
                count_ = {.output = output, .count = 1};
            else
                prototypes_ = prototypesIn(output);
        }
        if (!named)
            takeDecodedKeypoints();
        matcher_.maskWidth = prototypes_ ? prototypes_->columns.count : 0;
        matcher_.validRows = countIn(outputs_, count_, std::numeric_limits<uint32_t>::max());
        return true;
    }

    /* The outputs of one table may each lie either way round. Those of several lie alike. */
    std::vector<std::vector<TableView>> choicesOfViews() const
    {
        const bool several = tables_.size() > matcher_.slots.size();
        std::vector<std::vector<TableView>> choices(several ? 2 : 1);
        for (const size_t output : tables_) {
            const auto views = viewsOf(outputs_, output, context_.input, kFinestStride);
            std::vector<std::vector<TableView>> longer;
            for (size_t i = 0; i < choices.size(); i++) {
                const auto alike = std::find_if(views.begin(), views.end(), [&](const auto &view) {
                    return view.channelsFirst == (i == 1);
                });
                for (auto view = views.begin(); view != views.end(); ++view) {
                    if (several ? view == (alike == views.end() ? views.begin() : alike)
                                : choices[i].empty() || choices[i][0].rows == view->rows)
                        longer.emplace_back(choices[i]).push_back(*view);
                }
            }
            choices = std::move(longer);
        }
        /* An output that is a cube can be read either way, and lies as the others do. */
        const auto isMixed = [](const std::vector<TableView> &views) {
            const auto isGrid = [](const TableView &view) { return view.stride > 0; };
            return std::ranges::all_of(views, isGrid) &&
                   std::ranges::count(views, views[0].channelsFirst, &TableView::channelsFirst) <
                       std::ssize(views);
        };
        if (!std::ranges::all_of(choices, isMixed))
            std::erase_if(choices, isMixed);
        return choices;
    }

    /* Anchors that the user lists are shared evenly among the grids, and a 5-D output has its own.
     */
    std::vector<GridLayout> layoutsFor(size_t grids, size_t ownAxis) const
    {
        std::vector<GridLayout> layouts = head_.layouts;
        const DecodeSettings &settings = context_.settings;
        for (GridLayout &layout : layouts) {
            const size_t levels = grids > 0 ? grids : layout.strides.size();
            const size_t listed =
                head_.needsAnchorSizes() ? settings.anchors->numbers.size() / 2 : 0;
            const bool shared = listed % levels == 0 && listed / levels <= kMostAnchorsPerCell;
            const size_t each = repeats_ > 1  ? repeats_
                                : ownAxis > 1 ? ownAxis
                                : shared      ? listed / levels
                                              : 0;
            if (repeats_ > 1 || (each > 0 && !settings.anchorsPerCell))
                layout.anchorsPerCell = {static_cast<int>(each)};
        }
        return layouts;
    }

    void fit(const std::vector<TableView> &views, std::vector<OutputLayout> &found) const
    {
        Groups groups;
        for (const TableView &view : views)
            groups[view.rows].push_back(view);
        const bool perStride = groups.size() > 1 || views[0].stride > 0;
        const auto incomplete = [&](const auto &group) {
            return group.second.size() != matcher_.slots.size();
        };
        if (head_.tables == (perStride ? Tables::Joined : Tables::PerStride) ||
            std::any_of(groups.begin(), groups.end(), incomplete))
            return;

        std::set<std::vector<int>> tried;
        for (const GridLayout &layout : layoutsFor(groups.size(), views[0].anchors)) {
            if (!tried.insert(perStride ? layout.anchorsPerCell : std::vector<int>()).second)
                continue;
            auto outputLayout = perStride ? fitPerStride(groups, layout) : fitJoined(views);
            if (outputLayout && addDecodedKeypoints(*outputLayout))
                found.push_back(std::move(*outputLayout));
        }
    }

    /* Without coefficients to mix them, the prototypes are the masks themselves. */
    bool hasMapForEachRow(const TableView &table) const
    {
        return !prototypes_ || head_.has(Part::Mask) || prototypes_->columns.count == table.rows;
    }

    std::optional<OutputLayout> fitJoined(const std::vector<TableView> &views) const
    {
        OutputLayout outputLayout;
        if (!addBlocks(views, repeats_, outputLayout) || !hasMapForEachRow(views[0]))
            return std::nullopt;
        if (head_.coding == BoxCoding::Direct)
            return outputLayout;

        outputLayout.priors = listedPriors(head_, outputLayout.rows(), context_.input);
        for (const GridLayout &layout : layoutsFor(0, 1)) {
            if (!outputLayout.priors.empty() || !outputLayout.levels.empty())
                break;
            outputLayout.levels = levelsWithRows(layout, context_.input, outputLayout.rows());
            outputLayout.priors = makePriors(head_, outputLayout.levels, context_.input);
        }
        /* A head with no anchors is still that head, and the user can be asked for them. */
        if (outputLayout.priors.empty() && outputLayout.levels.empty() &&
            head_.coding != BoxCoding::Ssd)
            return std::nullopt;
        return outputLayout;
    }

    /* The grid of a table whose shape does not show one. Its stride is 0 if there is none. */
    Level levelOfRows(size_t rows, size_t anchors) const
    {
        std::vector<int> strides = {4, 8, 16, 32, 64, 128, 256, 512};
        for (const int stride : context_.settings.strides.valueOr(strides)) {
            const Level level = {cellsAt(context_.input, stride), stride, anchors};
            if (level.rows() == rows)
                return level;
        }
        return {};
    }

    std::optional<OutputLayout> fitPerStride(const Groups &groups, const GridLayout &layout) const
    {
        OutputLayout outputLayout;
        const std::vector<int> &stated = *context_.settings.strides;
        for (const auto &[rows, views] : groups) {
            const size_t index = outputLayout.levels.size();
            const size_t anchors = anchorsAt(layout, index, groups.size());
            const bool grid = views[0].stride > 0;
            Level level = grid ? Level{views[0].cells, views[0].stride, anchors}
                               : levelOfRows(rows * repeats_, anchors);
            if (grid && stated.size() == groups.size())
                level.stride = stated[index];
            if (anchors == 0 || (level.stride == 0 && head_.coding != BoxCoding::Direct) ||
                !addBlocks(views, grid ? anchors : repeats_, outputLayout) ||
                (prototypes_ && !head_.has(Part::Mask)))
                return std::nullopt;
            outputLayout.levels.push_back(level);
        }
        if (head_.coding != BoxCoding::Direct)
            outputLayout.priors = listedPriors(head_, outputLayout.rows(), context_.input);
        if (head_.coding != BoxCoding::Direct && outputLayout.priors.empty())
            outputLayout.priors = makePriors(head_, outputLayout.levels, context_.input);
        return outputLayout;
    }

    bool addBlocks(const std::vector<TableView> &views, size_t anchors, OutputLayout &to) const
    {
        std::vector<PartColumns> matched = matcher_.match(views, anchors);
        if (matched.empty())
            return false;
        for (const Part part : {Part::Classes, Part::Keypoints}) {
            if (!to.blocks.empty() && matched[0][part].count != to.width(part))
                return false;
        }
        if (to.blocks.empty()) {
            to.prototypes = prototypes_;
            to.boxView = *std::find_if(views.begin(), views.end(), [&](const TableView &view) {
                return view.columns.output == matched[0][Part::Box].output;
            });
        }

        const size_t first = to.rows();
        const size_t rows = views[0].rows;
        for (size_t anchor = 0; anchor < anchors; anchor++) {
            matched[anchor][Part::Count] = count_;
            to.blocks.push_back(anchorsComeFirst(head_)
                                    ? Block{matched[anchor], rows, first + anchor * rows, 1}
                                    : Block{matched[anchor], rows, first + anchor, anchors});
        }
        return true;
    }

    const Head &head_;
    const DecodeContext &context_;
    const Tensors &outputs_;
    ColumnMatcher matcher_;
    /* The anchors in one row of a table. */
    size_t repeats_;
    std::vector<size_t> tables_;
    Columns count_;
    Columns decodedKeypoints_;
    std::optional<TableView> prototypes_;
};

} // namespace

size_t Block::validRows(const Tensors &outputs) const
{
    const size_t counted = countIn(outputs, parts[Part::Count], rows);
    for (size_t row = 0; parts[Part::Image] && row < counted; row++) {
        if (parts[Part::Image].real(outputs, row) < -0.5F)
            return row;
    }
    return counted;
}

size_t OutputLayout::rows() const
{
    size_t count = 0;
    for (const Block &block : blocks)
        count += block.rows;
    return count;
}

std::vector<Level> levelsWithRows(const GridLayout &layout, Size input, size_t rows)
{
    std::vector<Level> levels;
    size_t total = 0;
    for (const int stride : layout.strides) {
        levels.push_back({cellsAt(input, stride), stride,
                          anchorsAt(layout, levels.size(), layout.strides.size())});
        total += levels.back().rows();
    }
    return total == rows && rows > 0 ? levels : std::vector<Level>();
}

std::vector<OutputLayout> arrange(const Head &head, const DecodeContext &context,
                                  const Tensors &outputs)
{
    return LayoutFinder(head, context, outputs).run();
}

} // namespace nnpipe

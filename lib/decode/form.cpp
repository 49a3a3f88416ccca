#include "decode/form.h"

#include "decode/detection.h"

namespace nnpipe {

namespace {

std::string lackOf(const Head &head, const Arrangement &arrangement, const DecodeContext &context)
{
    if (head.coding == BoxCoding::Direct || !arrangement.priors.empty())
        return {};
    size_t sizes = 0;
    for (const Level &level : arrangement.levels)
        sizes += level.anchors;
    const Setting<Anchors> &given = context.settings.anchors;
    return fmt::format(
        "{}. Set anchors to {}",
        given ? fmt::format("the {} numbers of {} do not suit it", given->numbers.size(),
                            given.origin())
              : "its anchors are not in the file",
        sizes > 0
            ? fmt::format("its {} pairs of width and height, finest grid first", sizes)
            : fmt::format("a file with cx,cy,w,h for each of its {} rows", arrangement.rows()));
}

/* Adds to the reading the grids and anchors that the outputs picked. */
void showGrids(const Evidence &evidence, Reading &reading)
{
    const std::string origin = "the outputs' shapes";
    const std::vector<Level> &levels = evidence.arrangement().levels;
    if (levels.empty() || evidence.head().coding == BoxCoding::Direct)
        return;
    GridLayout layout{{}, {}};
    for (const Level &level : levels) {
        layout.strides.push_back(level.stride);
        layout.anchorsPerCell.push_back(static_cast<int>(level.anchors));
    }
    reading.settings.strides = {layout.strides, origin};
    reading.settings.anchorsPerCell = {layout.anchorsPerCell, origin};

    const PostprocessSettings &stated = evidence.context().settings;
    if (!evidence.head().needsAnchorSizes() || stated.anchors)
        return;
    if (const std::vector<float> *sizes = anchorSizesFor(evidence.head(), levels)) {
        reading.settings.anchors = {{*sizes}, "the family"};
        reading.guess =
            "its anchors are not in the file, so the family's usual ones for COCO are "
            "assumed. If boxes are too large or too small, they are others. Set anchors "
            "to those of training";
    } else {
        reading.settings.anchorScales = {evidence.head().anchorScales, "the family"};
    }
}

/* The user's own columns pick the forms that have them, or else vary the first. */
std::vector<const Form *> formsFor(const std::vector<Form> &forms,
                                   const Setting<ColumnPlan> &columns)
{
    std::vector<const Form *> chosen;
    for (const Form &form : forms) {
        if (!columns || describe(*columns) == describe(form.head.columns))
            chosen.push_back(&form);
    }
    return chosen.empty() ? std::vector{&forms.front()} : chosen;
}

Reading readingOf(const Form &form, const Evidence &evidence)
{
    const auto createDecoder = [head = evidence.head(), arrangement = evidence.arrangement()](
                                   const Family &family, DecodeContext context) {
        return createDetector(family, std::move(context), head, arrangement);
    };
    Reading reading{evidence.generalPoints() + form.judge(evidence), form.feeding, createDecoder,
                    evidence.head().asSettings("the family")};
    reading.classes = evidence.head().has(Part::ClassId)
                          ? evidence.context().hints.classes.value_or(0)
                          : std::max<size_t>(evidence.classes(), 1);
    reading.doubt = evidence.doubt();
    reading.lack = lackOf(evidence.head(), evidence.arrangement(), evidence.context());
    showGrids(evidence, reading);
    return reading;
}

} // namespace

std::function<std::optional<Reading>(const DecodeContext &, const Tensors &)>
bestOf(std::vector<Form> forms)
{
    return [all = std::move(forms)](const DecodeContext &context, const Tensors &outputs) {
        const auto rank = [](const Reading &reading) {
            return std::tuple(reading.points > kOnlyIfNamed / 2, reading.doubt.empty(),
                              reading.points, reading.lack.empty());
        };
        std::optional<Reading> best;
        for (const Form *const chosen : formsFor(all, context.settings.columns)) {
            const Form &form = *chosen;
            const Head head = form.head.overriddenBy(context.settings);
            if (head.columns.empty())
                continue;
            for (Arrangement &arrangement : arrange(head, context, outputs)) {
                Reading reading = readingOf(form, {head, std::move(arrangement), context, outputs});
                if (!best || rank(reading) > rank(*best))
                    best = std::move(reading);
            }
        }
        return best;
    };
}

int judgeList(const Evidence &evidence)
{
    /* A single row with no box in pixels is as likely a classifier's scores. */
    const bool vector = evidence.outputs().size() == 1 && evidence.arrangement().rows() == 1 &&
                        !evidence.head().units && evidence.outputOf(Part::Box).shape.size() < 3;
    if (evidence.hasGridRows(1) || evidence.hasGridRows(3) || vector || evidence.hasEmptyBoxes())
        return kOnlyIfNamed;
    return kTelling + when(!evidence.channelsFirst(), kHabit);
}

int judgeRawHead(const Evidence &evidence)
{
    return when(evidence.outputs().size() > 1, kHabit) +
           when(evidence.looksLikeRawHead(), kTelling) + when(evidence.hasBins(), kTelling);
}

} // namespace nnpipe

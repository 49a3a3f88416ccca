#include "decode/sanity_checks.h"

#include <algorithm>
#include <cmath>

namespace nnpipe {

std::string checkBoxes(const Head &head, const std::vector<Candidate> &placed, Size input)
{
    constexpr float kCorner = 2.5F;
    constexpr float kFarthest = 4;
    const float far = kFarthest * static_cast<float>(std::max(input.width, input.height));
    size_t inverted = 0;
    size_t inCorner = 0;
    size_t outside = 0;
    for (const Candidate &candidate : placed) {
        const Box &box = candidate.box;
        const float reach =
            std::max({std::abs(box.x1), std::abs(box.y1), std::abs(box.x2), std::abs(box.y2)});
        inverted += box.width() < 0 || box.height() < 0;
        inCorner += reach > 0 && reach < kCorner;
        outside += reach > far;
    }

    const bool direct = head.coding == BoxCoding::Direct;
    if (inCorner == placed.size() && inCorner > 0)
        return fmt::format("all boxes lie in the top left corner. {}",
                           direct ? "Set box-units to normalized" : "Check box-coding");
    if (2 * outside > placed.size())
        return fmt::format("the boxes reach far outside the picture. {}",
                           direct ? "Set box-units to pixels" : "Check decoder and box-coding");
    if (2 * inverted > placed.size())
        return "the boxes have a negative width or height. Check box-format";
    return {};
}

std::string checkScores(const Head &head, const ValueRange &scores)
{
    /* Rows that the model has already chosen are often padded with -1. */
    const bool negative = scores.hasNegatives() && !head.has(Part::ClassId);
    if (head.activation != Activation::None || !(negative || scores.exceedsOne()))
        return {};
    return fmt::format("scores run from {:.3g} to {:.3g}, not from 0 to 1. Set activation to "
                       "sigmoid if they are logits, or else check decoder",
                       scores.least, scores.most);
}

ValueRange rangeOf(const OutputLayout &outputLayout, const Tensors &outputs, Part part)
{
    ValueRange range;
    for (const Block &block : outputLayout.blocks)
        range.add(rangeOf(outputs, block.parts[part], block.validRows(outputs)));
    return range;
}

ValueRange rangeOfScores(const OutputLayout &outputLayout, const Tensors &outputs)
{
    ValueRange range;
    for (const Part part : {Part::Classes, Part::Score, Part::Objectness})
        range.add(rangeOf(outputLayout, outputs, part));
    return range;
}

} // namespace nnpipe

/* Text readers that were trained with connectionist temporal classification (CTC). */

#include <algorithm>
#include <cmath>

#include <glib.h>

#include "decode/families/family.h"

namespace nnpipe {

namespace {

using Alphabet = std::vector<std::string>;

/* How the output holds a score for each character at each position. */
struct CtcLayout {
    size_t classes = 0;
    bool charactersFirst = false;
    size_t blank = 0;
};

/* The two dimensions that are not 1. Empty if there are more or fewer. */
Shape sidesOf(const Tensors &outputs)
{
    Shape sides = outputs.size() == 1 ? outputs[0].info.shape : Shape();
    std::erase(sides, 1);
    return sides.size() == 2 && sides[0] > 0 && sides[1] > 0 ? sides : Shape();
}

/* The scores of one output, position by position. */
class CtcTable
{
public:
    CtcTable(const Tensor &output, const CtcLayout &layout)
        : values_(output.reals()), classes_(layout.classes), positions_(values_.size() / classes_),
          classStep_(layout.charactersFirst ? positions_ : 1),
          positionStep_(layout.charactersFirst ? 1 : classes_)
    {
    }

    size_t positions() const { return positions_; }

    size_t bestAt(size_t position) const
    {
        size_t best = 0;
        float most = at(position, 0);
        for (size_t id = 1; id < classes_; id++) {
            if (const float value = at(position, id); value > most) {
                most = value;
                best = id;
            }
        }
        return best;
    }

    /* Of the best class, whether the scores are probabilities, their logarithms or logits. */
    float probabilityAt(size_t position, size_t best, const Setting<Activation> &activation) const
    {
        const float most = at(position, best);
        float sum = 0;
        float least = most;
        for (size_t id = 0; id < classes_; id++) {
            sum += at(position, id);
            least = std::min(least, at(position, id));
        }
        if (activation ? *activation == Activation::None : least >= 0 && most <= 1 && sum < 1.1F)
            return most;
        sum = 0;
        for (size_t id = 0; id < classes_; id++)
            sum += std::exp(at(position, id) - most);
        return 1 / sum;
    }

private:
    float at(size_t position, size_t id) const
    {
        return values_[position * positionStep_ + id * classStep_];
    }

    std::vector<float> values_;
    size_t classes_;
    size_t positions_;
    size_t classStep_;
    size_t positionStep_;
};

/* A list that has a place for the blank puts a sign or a word there, and no letter. */
bool mayStandForBlank(const std::string &entry)
{
    return g_utf8_strlen(entry.c_str(), -1) != 1 ||
           !g_unichar_isalnum(g_utf8_get_char(entry.c_str()));
}

/* The text of each class. It is empty if the alphabet does not fit. */
Alphabet textsOfClasses(Alphabet alphabet, const CtcLayout &layout)
{
    /* PaddleOCR's files leave out the space, which is its last class. */
    if (alphabet.size() + 2 == layout.classes && layout.blank == 0)
        alphabet.emplace_back(" ");
    if (alphabet.size() + 1 == layout.classes && layout.blank < layout.classes)
        alphabet.emplace(alphabet.begin() + static_cast<ptrdiff_t>(layout.blank));
    if (alphabet.size() != layout.classes || layout.blank >= layout.classes ||
        !mayStandForBlank(alphabet[layout.blank]))
        return {};
    /* A list with commas has lost its space. */
    std::ranges::replace(alphabet, std::string(), std::string(" "));
    return alphabet;
}

class CtcDecoder final : public Decoder
{
public:
    CtcDecoder(const Family &family, DecodeContext context, CtcLayout layout, Alphabet texts)
        : Decoder(family, std::move(context)), layout_(layout), texts_(std::move(texts))
    {
    }

private:
    void decodeFrame(const Tensors &outputs, const InputMapping &, Predictions &results) override
    {
        const Shape sides = sidesOf(outputs);
        if (sides.empty() || sides[layout_.charactersFirst ? 0 : 1] != std::ssize(texts_))
            refuseOutputs(outputs);

        const CtcTable table(outputs[0], layout_);
        Text read = {context().modelName};
        int characters = 0;
        size_t before = layout_.blank;
        for (size_t position = 0; position < table.positions(); position++) {
            const size_t best = table.bestAt(position);
            if (std::exchange(before, best) == best || best == layout_.blank)
                continue;
            read.text += texts_[best];
            read.score += table.probabilityAt(position, best, settings().activation);
            characters++;
        }
        read.score /= static_cast<float>(std::max(characters, 1));
        std::vector<Text> &texts = listOf(results.texts);
        if (read.text.find_first_not_of(' ') != std::string::npos && read.score >= threshold())
            texts.push_back(std::move(read));
    }

    CtcLayout layout_;
    Alphabet texts_;
};

/* Each way to read the output that the alphabet and the settings allow. */
std::vector<CtcLayout> layoutsFor(const Shape &sides, const Alphabet &alphabet,
                                  const Setting<int> &background)
{
    std::vector<CtcLayout> layouts;
    for (const bool charactersFirst : {false, true}) {
        const auto classes = static_cast<size_t>(sides[charactersFirst ? 0 : 1]);
        std::vector<size_t> blanks = {0, classes - 1};
        if (background)
            blanks = {*background == kLastIsBackground ? classes - 1
                                                       : static_cast<size_t>(*background)};
        for (const size_t blank : blanks) {
            if (!textsOfClasses(alphabet, {classes, charactersFirst, blank}).empty())
                layouts.push_back({classes, charactersFirst, blank});
        }
    }
    return layouts;
}

/* Most positions of any picture are blank, and nearly all of an empty one. It is 0 if another
 * class is more common. */
double shareOfBlanks(const Tensor &output, const CtcLayout &layout)
{
    const CtcTable table(output, layout);
    std::vector<int> counts(layout.classes);
    for (size_t position = 0; position < table.positions(); position++)
        counts[table.bestAt(position)]++;
    const int blanks = counts[layout.blank] == std::ranges::max(counts) ? counts[layout.blank] : 0;
    return blanks / static_cast<double>(table.positions());
}

std::optional<CtcLayout> chooseLayout(const std::vector<CtcLayout> &layouts, const Tensor &output,
                                      bool isBlankStated)
{
    if (layouts.size() == 1 && isBlankStated)
        return layouts[0];
    std::vector<double> shares;
    shares.reserve(layouts.size());
    for (const CtcLayout &layout : layouts)
        shares.push_back(shareOfBlanks(output, layout));
    const auto best = std::ranges::max_element(shares);
    const bool standsOut = *best > 0 && std::ranges::count_if(shares, [&](double share) {
                                            return 2 * share > *best;
                                        }) == 1;
    return standsOut ? std::optional(layouts[best - shares.begin()]) : std::nullopt;
}

std::optional<FamilyMatch> readCtc(const DecodeContext &context, const Tensors &outputs)
{
    const Shape sides = sidesOf(outputs);
    if (sides.empty())
        return std::nullopt;
    FamilyMatch match = {.score = kOnlyIfNamed};
    const std::shared_ptr<const Labels> &labels = *context.settings.labels;
    if (!labels) {
        match.missingSetting = "it needs the alphabet. Set labels to a file with a character on "
                               "each line, in the model's order";
        return match;
    }

    const Alphabet &alphabet = labels->alphabet.empty() ? labels->names : labels->alphabet;
    const std::vector<CtcLayout> layouts = layoutsFor(sides, alphabet, context.settings.background);
    const std::optional<CtcLayout> layout =
        layouts.empty()
            ? std::nullopt
            : chooseLayout(layouts, outputs[0], static_cast<bool>(context.settings.background));
    if (layouts.empty())
        match.missingSetting = fmt::format(
            "the alphabet has {} characters ({}), and with the blank that is neither {} nor {}. "
            "Set labels to the alphabet that the model was trained with",
            alphabet.size(), labels->source, sides[0], sides[1]);
    else if (!layout)
        match.missingSetting = "its values do not show which class is the blank. Check the "
                               "alphabet, and set background to first, last or its id";
    else
        match.create = [layout = *layout, texts = textsOfClasses(alphabet, *layout)](
                           const Family &family, DecodeContext given) -> std::unique_ptr<Decoder> {
            return std::make_unique<CtcDecoder>(family, std::move(given), layout, texts);
        };
    return match;
}

} // namespace

Family ctcFamily()
{
    return {.name = "ctc",
            .task = Task::Text,
            .threshold = 0.5F,
            .wants = "one output with a score for each position and character, such as 1x40x97 or "
                     "1x68x18",
            .read = readCtc,
            .takesAnySize = true};
}

} // namespace nnpipe

#include "draw/caption.h"

#include <fmt/core.h>
#include <glib.h>

#include "base/handle.h"
#include "base/text.h"

namespace nnpipe {

namespace {

std::string textOfField(LabelFormat::Field field, const Detection &detection, const TextCache &text)
{
    using Field = LabelFormat::Field;
    const float speed = detection.ground ? detection.ground->speed.value_or(-1) : -1;
    switch (field) {
    case Field::Label:
        return nameToDraw(detection.category, text);
    case Field::ClassId:
        return std::to_string(detection.category.classId);
    case Field::Id:
        return detection.trackId ? std::to_string(detection.trackId % kTrackIdsPerStage) : "";
    case Field::Score:
        return asPercentage(detection.score);
    case Field::Model:
        return Handle<char, g_free>(g_utf8_make_valid(detection.category.model.c_str(), -1)).get();
    case Field::Texts:
        return join(textsIn(detection), " ");
    case Field::AttributeList:
        return join(textsOf(detection.attributes));
    case Field::Speed:
        return speed >= 0 ? fmt::format("{:.1f}", speed) : "";
    case Field::SpeedKmh:
        return speed >= 0 ? fmt::format("{:.0f}", speed * 3.6F) : "";
    case Field::Nested:
        break;
    }
    std::vector<std::string> names;
    for (const Classification &best : bestOfEachModel(detection))
        names.push_back(nameToDraw(best.category, text));
    if (!detection.children || !detection.children->detections)
        return join(names);
    for (const Detection &child : *detection.children->detections) {
        const std::string name = nameToDraw(child.category, text);
        if (child.keypoints.empty() && std::ranges::count(names, name) == 0)
            names.push_back(name);
    }
    return join(names);
}

} // namespace

Caption::Caption(const std::vector<std::string> &words, TextCache &text, const Style &style,
                 int widest)
    : words_(words.size()), gap_(style.gap), size_{style.gap, 0}
{
    for (size_t i = words.size(); i-- > 0;) {
        words_[i] = text.get(words[i], style.text, widest - 2 * gap_ - size_.width);
        size_ = {size_.width + words_[i]->size.width + gap_,
                 std::max(size_.height, words_[i]->size.height)};
    }
    size_ = {evenUp(size_.width), evenUp(size_.height + style.line)};
}

void Caption::addTo(DisplayList &shapes, const Rect &plate, Color color) const
{
    int x = plate.x + gap_;
    for (const auto &word : words_) {
        if (&word == &words_.back())
            x = plate.right() - gap_ - word->size.width;
        shapes.emplace_back(
            shape::Text{word, x, plate.y + (plate.height - word->size.height) / 2, color});
        x += word->size.width + gap_;
    }
}

std::string nameToDraw(const Category &category, const TextCache &text)
{
    return !category.label.empty() && text.canShow(category.label)
               ? category.label
               : fmt::format("class {}", category.classId);
}

std::string asPercentage(float share)
{
    return fmt::format("{:.0f}%", share * 100);
}

std::vector<Classification> bestOfEachModel(const Detection &detection)
{
    std::vector<Classification> best;
    if (!detection.children || !detection.children->classifications)
        return best;
    for (const Classification &one : *detection.children->classifications) {
        if (std::ranges::none_of(best, [&](const Classification &other) {
                return other.category.model == one.category.model;
            }))
            best.push_back(one);
    }
    return best;
}

std::string asOneLine(const std::string &text)
{
    constexpr long kMostCharacters = 200;
    const Handle<char, g_free> valid(g_utf8_make_valid(text.c_str(), -1));
    std::string line =
        Handle<char, g_free>(
            g_utf8_substring(valid.get(), 0,
                             std::min(kMostCharacters, g_utf8_strlen(valid.get(), -1))))
            .get();
    std::ranges::replace_if(
        line, [](char c) { return g_ascii_iscntrl(c); }, ' ');
    return line;
}

std::vector<std::string> textsIn(const Detection &detection)
{
    std::vector<std::string> texts;
    const Predictions *nested = detection.children.get();
    for (size_t i = 0; nested && nested->texts && i < nested->texts->size(); i++)
        texts.push_back(asOneLine((*nested->texts)[i].text));
    return texts;
}

std::vector<std::string> textsOf(const Attributes &attributes)
{
    std::vector<std::string> texts;
    texts.reserve(attributes.size());
    for (const Attribute &attribute : attributes)
        texts.push_back(asOneLine(attribute.name + ": " + attribute.value));
    return texts;
}

std::vector<std::string> wordsOf(const LabelFormat &format, const Detection &detection,
                                 const TextCache &text)
{
    std::vector<std::string> words;
    for (const LabelFormat::Word &pieces : format.words) {
        std::string word;
        bool whole = true;
        for (const LabelFormat::Piece &piece : pieces) {
            const std::string value = piece.field ? textOfField(*piece.field, detection, text) : "";
            whole = whole && (!piece.field || !value.empty());
            word += piece.text + value;
        }
        if (whole)
            words.push_back(std::move(word));
    }
    return words;
}

} // namespace nnpipe

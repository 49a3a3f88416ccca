#include "core/label_format.h"

#include <algorithm>
#include <utility>

#include <glib.h>

#include "base/error.h"
#include "base/text.h"

namespace nnpipe {

namespace {

constexpr size_t kLongestFormat = 256;

LabelFormat::Field fieldNamed(const std::string &name, const std::string &origin)
{
    /* In the order of the enumerators. */
    const std::vector<std::string> names = {"label",  "class_id", "id",         "score", "model",
                                            "nested", "text",     "attributes", "speed", "kmh"};
    const auto known = std::ranges::find(names, canonicalSpelling(trim(name)), canonicalSpelling);
    if (known == names.end())
        throw Error(ErrorKind::Settings, "{}: a label has no field {{{}}}. {}", origin, name,
                    suggestChoices(name, names));
    return static_cast<LabelFormat::Field>(known - names.begin());
}

} // namespace

LabelFormat LabelFormat::parse(const std::string &text, const std::string &origin)
{
    if (text.size() > kLongestFormat || !g_utf8_validate(text.data(), std::ssize(text), nullptr))
        throw Error(ErrorKind::Settings, "{}: write at most {} bytes of UTF-8.", origin,
                    kLongestFormat);
    LabelFormat format = {text};
    if (text == "none")
        return format;

    Word word(1);
    for (size_t at = 0; at <= text.size(); at++) {
        const char c = at < text.size() ? text[at] : ' ';
        if (g_ascii_isspace(c)) {
            if (word.size() > 1 || !word[0].text.empty())
                format.words.push_back(std::exchange(word, Word(1)));
        } else if ((c == '{' || c == '}') && text[at + 1] == c) {
            word.back().text += text[at++];
        } else if (const size_t end = text.find('}', at); c == '{' && end != std::string::npos) {
            word.back().field = fieldNamed(text.substr(at + 1, end - at - 1), origin);
            word.emplace_back();
            at = end;
        } else if (c == '{' || c == '}') {
            throw Error(ErrorKind::Settings,
                        "{}: a '{}' has no partner. Write a field as {{label}}, and a brace that "
                        "is to be drawn twice.",
                        origin, c);
        } else {
            word.back().text += c;
        }
    }
    return format;
}

} // namespace nnpipe

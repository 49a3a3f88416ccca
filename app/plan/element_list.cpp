#include "app/plan/element_list.h"

#include <algorithm>

#include <glib.h>

namespace nnpipe::app {

ElementSpec caps(std::string text)
{
    return {std::move(text), {}, ElementSpec::Kind::Caps};
}

ElementSpec fragment(std::string text)
{
    return {std::move(text), {}, ElementSpec::Kind::Fragment};
}

ElementList scaledTo(int width, int height)
{
    return {{"videoconvertscale", {{"add-borders", "false"}}},
            caps(fmt::format("video/x-raw{}{},pixel-aspect-ratio=1/1",
                             width > 0 ? fmt::format(",width={}", width) : "",
                             height > 0 ? fmt::format(",height={}", height) : ""))};
}

ElementList &operator+=(ElementList &elements, const ElementList &more)
{
    elements.insert(elements.end(), more.begin(), more.end());
    return elements;
}

std::string structureOf(const std::string &name, const Options &fields)
{
    const auto isPlain = [](char c) {
        return g_ascii_isalnum(c) || std::string_view("_-+/:.").find(c) != std::string_view::npos;
    };
    std::string text = name;
    for (const auto &[field, value] : fields) {
        if (field.empty() || !std::ranges::all_of(field, isPlain))
            throw Error(ErrorKind::Settings,
                        "'{}' cannot be an option's name. Use letters, digits and _-+/:.", field);
        text += fmt::format(",{}=(string)\"", field);
        for (const char c : value)
            text += isPlain(c) ? std::string(1, c)
                               : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
        text += '"';
    }
    return text;
}

} // namespace nnpipe::app

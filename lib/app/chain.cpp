#include "app/chain.h"

#include <algorithm>

#include <glib.h>

namespace nnpipe::app {

Node caps(std::string text)
{
    return {std::move(text), {}, Node::Kind::Caps};
}

Node fragment(std::string text)
{
    return {std::move(text), {}, Node::Kind::Fragment};
}

Node onlyPrinted(Node node)
{
    node.onlyPrinted = true;
    return node;
}

Chain scaledTo(int width, int height)
{
    return {{"videoconvertscale", {{"add-borders", "false"}}},
            caps(fmt::format("video/x-raw{}{},pixel-aspect-ratio=1/1",
                             width > 0 ? fmt::format(",width={}", width) : "",
                             height > 0 ? fmt::format(",height={}", height) : ""))};
}

Chain &operator+=(Chain &chain, const Chain &more)
{
    chain.insert(chain.end(), more.begin(), more.end());
    return chain;
}

std::string structureOf(const std::string &name, const Options &fields)
{
    const auto isPlain = [](char c) {
        return g_ascii_isalnum(c) || std::string_view("_-+/:.").find(c) != std::string_view::npos;
    };
    std::string text = name;
    for (const auto &[field, value] : fields) {
        if (field.empty() || !std::ranges::all_of(field, isPlain))
            throw Error(Fault::Settings,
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

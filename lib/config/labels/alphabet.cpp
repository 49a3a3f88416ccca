#include "config/labels/alphabet.h"

#include <algorithm>
#include <set>

#include <glib.h>

#include "base/handle.h"
#include "base/text.h"

namespace nnpipe {

namespace {

bool isOneCharacter(const std::string &text)
{
    return g_utf8_strlen(text.c_str(), -1) == 1;
}

} // namespace

std::vector<std::string> charactersInLines(const std::string &text)
{
    const Handle<char, g_free> valid(g_utf8_make_valid(text.data(), std::ssize(text)));
    std::string_view rest = valid.get();
    rest = rest.substr(0, rest.find_last_not_of('\n') + 1);
    std::vector<std::string> entries;
    while (!rest.empty()) {
        const std::string line(rest.substr(0, rest.find('\n')));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        const std::string entry = isOneCharacter(line) ? line : std::string(trim(line));
        if (!entry.starts_with("# "))
            entries.push_back(entry.empty() ? " " : entry);
    }
    return entries;
}

std::vector<std::string> alphabetIn(const std::string &text)
{
    std::vector<std::string> entries = charactersInLines(text);
    /* A few entries may be longer, such as a name for the blank or a letter with its accent. */
    if (std::ssize(entries) - std::ranges::count(entries, " ") != 1)
        return 2 * std::ranges::count_if(entries, isOneCharacter) > std::ssize(entries)
                   ? entries
                   : std::vector<std::string>();

    const size_t first = text.find_first_not_of(" \t\n");
    const size_t start = text.rfind('\n', first) + 1;
    std::string line = text.substr(start, text.find('\n', start) - start);
    /* Only one space can be a character. */
    while (line.ends_with('\t') || (line.ends_with(' ') && std::ranges::count(line, ' ') > 1))
        line.pop_back();
    if (!g_utf8_validate(line.data(), std::ssize(line), nullptr))
        return {};
    entries.clear();
    for (const char *at = line.c_str(); *at; at = g_utf8_next_char(at))
        entries.emplace_back(at, static_cast<const char *>(g_utf8_next_char(at)));
    const bool repeats = std::set(entries.begin(), entries.end()).size() < entries.size();
    return repeats ? std::vector<std::string>() : entries;
}

} // namespace nnpipe

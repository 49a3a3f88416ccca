#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

namespace nnpipe {

namespace {

/* Insertions, deletions, substitutions and swaps of neighbours each count as one. */
size_t typingDistance(std::string_view a, std::string_view b)
{
    std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t i = 0; i <= a.size(); i++) {
        for (size_t j = 0; j <= b.size(); j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size()][b.size()];
}

} // namespace

std::string_view trim(std::string_view text)
{
    constexpr std::string_view kSpace = " \t\r\n";
    const size_t first = text.find_first_not_of(kSpace);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string toLower(std::string_view text)
{
    std::string lower(text);
    for (char &c : lower) {
        if (c >= 'A' && c <= 'Z')
            c = static_cast<char>(c - 'A' + 'a');
    }
    return lower;
}

bool isSwitchWord(std::string_view word)
{
    return std::ranges::count(words("true yes on false no off"), toLower(word)) > 0;
}

std::vector<std::string> split(std::string_view text, char separator)
{
    std::vector<std::string> pieces;
    for (;;) {
        const size_t end = text.find(separator);
        pieces.emplace_back(trim(text.substr(0, end)));
        if (end == std::string_view::npos)
            return pieces;
        text.remove_prefix(end + 1);
    }
}

std::string join(const std::vector<std::string> &pieces, std::string_view separator)
{
    std::string text;
    for (size_t i = 0; i < pieces.size(); i++)
        text.append(i ? separator : "").append(pieces[i]);
    return text;
}

std::string canonicalSpelling(std::string_view word)
{
    std::string spelling = toLower(trim(word));
    std::replace(spelling.begin(), spelling.end(), '_', '-');
    return spelling;
}

bool containsAny(std::string_view text, std::initializer_list<std::string_view> words)
{
    const std::string lower = toLower(text);
    return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
        return lower.find(word) != std::string::npos;
    });
}

std::vector<std::string> words(std::string_view text, std::string_view separators)
{
    std::vector<std::string> found;
    for (size_t end = 0; end < text.size();) {
        const size_t start = text.find_first_not_of(separators, end);
        if (start == std::string_view::npos)
            break;
        end = text.find_first_of(separators, start);
        found.emplace_back(text.substr(start, end - start));
    }
    return found;
}

std::optional<int> parseInteger(std::string_view text, int least, int most)
{
    const auto number = parseNumber(text);
    if (!number || *number != std::floor(*number) || *number < least || *number > most)
        return std::nullopt;
    return static_cast<int>(*number);
}

std::optional<double> parseNumber(std::string_view text)
{
    text = trim(text);
    if (text.starts_with('+'))
        text.remove_prefix(1);
    double value = 0;
    const char *end = text.data() + text.size();
    const auto [stop, status] = std::from_chars(text.data(), end, value);
    if (status != std::errc() || stop != end || !std::isfinite(value))
        return std::nullopt;
    return value;
}

std::optional<std::string> nearestSpelling(std::string_view word,
                                           const std::vector<std::string> &candidates)
{
    constexpr size_t kLongestWord = 64;
    const std::string typed = toLower(word.substr(0, kLongestWord));

    std::optional<std::string> nearest;
    size_t least = std::max<size_t>(2, typed.size() / 3) + 1;
    for (const std::string &spelling : candidates) {
        const std::string candidate = toLower(spelling);
        size_t distance = typingDistance(typed, candidate);
        const bool abbreviated = std::min(typed.size(), candidate.size()) >= 3 &&
                                 (candidate.starts_with(typed) || typed.starts_with(candidate));
        if (abbreviated)
            distance = std::min<size_t>(distance, 2);
        if (distance < least && distance < candidate.size()) {
            least = distance;
            nearest = spelling;
        }
    }
    return nearest;
}

std::string suggestChoices(std::string_view word, const std::vector<std::string> &choices)
{
    const auto nearest = nearestSpelling(word, choices);
    return fmt::format("{}The choices are: {}.",
                       nearest ? fmt::format("Did you mean '{}'? ", *nearest) : "", join(choices));
}

} // namespace nnpipe

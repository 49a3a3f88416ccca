#include "config/value.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <glib.h>

#include "base/error.h"
#include "base/text.h"

namespace nnpipe {

namespace {

/* Scales are often written as 1/255. */
std::optional<double> parseFraction(std::string_view text)
{
    const size_t slash = text.find('/');
    if (slash == std::string_view::npos)
        return parseNumber(text);
    const auto top = parseNumber(text.substr(0, slash));
    const auto bottom = parseNumber(text.substr(slash + 1));
    if (!top || !bottom || *bottom == 0)
        return std::nullopt;
    return *top / *bottom;
}

std::string preferredSpelling(const std::string &word)
{
    static const std::map<std::string, std::string> kVariants = {
        {"centre", "center"}, {"grey", "gray"}, {"normalised", "normalized"},
        {"yes", "true"},      {"on", "true"},   {"no", "false"},
        {"off", "false"}};
    const auto variant = kVariants.find(word);
    return variant == kVariants.end() ? word : variant->second;
}

} // namespace

Path resolvePath(const std::string &text, const Path &base)
{
    if (text == "~")
        return g_get_home_dir();
    return text.starts_with("~/") ? Path(g_get_home_dir()) / text.substr(2) : base / text;
}

bool isPathOption(const std::string &key)
{
    return key == "config" || key == "token_file" || key == "ca_file" || key.ends_with("_folder");
}

void Value::refuse(const std::string &wanted) const
{
    constexpr size_t kLongestQuote = 80;
    std::string found = kind == Kind::Map ? "a mapping" : "a list of lists";
    if (kind == Kind::Text || kind == Kind::List) {
        const std::string written = kind == Kind::List ? "[" + join(items) + "]" : text;
        found = written.size() > kLongestQuote ? "a long value" : "'" + written + "'";
    }
    throw Error(ErrorKind::Settings, "{}: found {}, but it must be {}", origin, found, wanted);
}

const std::string &Value::asText() const
{
    if (kind != Kind::Text)
        refuse("a single value.");
    return text;
}

std::vector<std::string> Value::asList() const
{
    if (kind == Kind::Map || kind == Kind::Table)
        refuse("a plain list.");
    if (kind == Kind::List)
        return items;

    std::string_view inner = trim(text);
    if ((inner.starts_with('[') && inner.ends_with(']')) ||
        (inner.starts_with('(') && inner.ends_with(')')))
        inner = inner.substr(1, inner.size() - 2);
    std::vector<std::string> pieces = split(inner, ',');
    if (pieces.back().empty())
        pieces.pop_back();
    return pieces;
}

double Value::asNumber(double least, double most) const
{
    const auto number = parseFraction(asText());
    if (!number || *number < least || *number > most)
        refuse(fmt::format("a number from {} to {}, written like 0.5.", least, most));
    return *number;
}

int Value::asInteger(int least, int most) const
{
    const auto number = parseInteger(asText(), least, most);
    if (!number)
        refuse(fmt::format("a whole number from {} to {}.", least, most));
    return *number;
}

std::vector<int> Value::asIntegers(int least, int most) const
{
    const std::string wanted = fmt::format("a list of whole numbers from {} to {}.", least, most);
    std::vector<int> numbers;
    for (const std::string &item : asList()) {
        const auto number = parseInteger(item, least, most);
        if (!number)
            refuse(wanted);
        numbers.push_back(*number);
    }
    if (numbers.empty())
        refuse(wanted);
    return numbers;
}

std::vector<float> Value::asNumbers(double least, double most, size_t count) const
{
    const std::vector<std::string> list = asList();
    std::vector<float> numbers;
    for (const std::string &item : list) {
        const auto number = parseFraction(item);
        if (number && *number >= least && *number <= most)
            numbers.push_back(static_cast<float>(*number));
    }
    if (numbers.empty() || numbers.size() != list.size() || (count > 0 && list.size() != count))
        refuse(fmt::format("a list of {}numbers from {} to {}.",
                           count > 0 ? fmt::format("{} ", count) : "", least, most));
    return numbers;
}

int Value::asChoice(const std::vector<std::string> &choices) const
{
    const std::string word = preferredSpelling(canonicalSpelling(asText()));
    const auto choice = std::find(choices.begin(), choices.end(), word);
    if (choice == choices.end())
        throw Error(ErrorKind::Settings, "{}: '{}' is not a valid value. {}", origin, text,
                    suggestChoices(word, choices));
    return static_cast<int>(choice - choices.begin());
}

bool Value::asFlag() const
{
    return asText() == "1" || (text != "0" && asChoice({"false", "true"}) == 1);
}

std::chrono::milliseconds Value::asDuration(std::chrono::seconds most) const
{
    static const std::map<std::string, double> kMilliseconds = {
        {"", 1000}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}};
    const std::string written = toLower(asText());
    const size_t end = written.find_last_not_of("minsh") + 1;
    const auto unit = kMilliseconds.find(written.substr(end));
    const std::optional<double> number =
        parseNumber(trim(std::string_view(written).substr(0, end)));
    if (!number || unit == kMilliseconds.end() || *number < 0 ||
        *number * unit->second > static_cast<double>(most.count()) * 1000)
        refuse(fmt::format("a time of up to {} seconds, written like 2.5, 500ms or 3min.",
                           most.count()));
    return std::chrono::milliseconds(std::lround(*number * unit->second));
}

Size Value::asSize() const
{
    std::vector<std::string> sides = asList();
    if (sides.size() == 1)
        sides = split(toLower(sides[0]), 'x');
    if (sides.size() == 1 || sides.size() == 2) {
        const auto width = parseInteger(sides.front(), 1, kLongestSide);
        const auto height = parseInteger(sides.back(), 1, kLongestSide);
        if (width && height)
            return {*width, *height};
    }
    refuse(fmt::format("width x height, like 640x480, with sides from 1 to {}.", kLongestSide));
}

PerChannel Value::asPerChannel() const
{
    constexpr double kLargest = 1e9;
    const char *wanted = "one number or three, like 127.5 or 123.7,116.3,103.5.";
    std::vector<std::string> list = asList();
    if (list.size() == 1 && words(list[0]).size() == 3 && !parseFraction(list[0]))
        list = words(list[0]);
    if (list.size() != 1 && list.size() != 3)
        refuse(wanted);

    PerChannel numbers = {};
    for (size_t i = 0; i < numbers.size(); i++) {
        const auto number = parseFraction(list[i % list.size()]);
        if (!number || std::abs(*number) > kLargest)
            refuse(wanted);
        numbers[i] = static_cast<float>(*number);
    }
    return numbers;
}

Options Value::asOptions() const
{
    if (kind != Kind::Map)
        refuse("a mapping, like {name: value}.");
    if (entries.contains("blur"))
        throw Error(ErrorKind::Settings,
                    "{}: 'blur' stands in this mapping, so nothing would be blurred. Indent it "
                    "less, or give the entry another name.",
                    origin);
    return entries;
}

} // namespace nnpipe

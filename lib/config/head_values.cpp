#include "config/head_values.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "config/yaml_file.h"

namespace nnpipe {

namespace {

constexpr std::string_view kSeparators = " \t\n,;[]()\"";
constexpr int kMostKeypoints = 1 << 14;

/* Everything in the value as one text. Rows are parted by semicolons. */
std::string flattened(const Value &value)
{
    if (value.kind == Value::Kind::Table)
        return join(value.items, "; ");
    return value.kind == Value::Kind::List ? join(value.items) : value.asText();
}

std::optional<std::vector<float>> numbersIn(std::string_view text)
{
    std::vector<float> numbers;
    for (const std::string &word : words(text, kSeparators)) {
        const std::optional<double> number = parseNumber(word);
        if (!number || std::abs(*number) > 1e9)
            return std::nullopt;
        numbers.push_back(static_cast<float>(*number));
    }
    return numbers;
}

/* For each of centre x, centre y, width and height, the column that the heading puts it in. */
std::vector<size_t> columnsOfHeading(const std::string &heading, const std::string &place)
{
    std::string letters;
    for (const std::string &name : words(toLower(heading), " \t,;\"#"))
        letters += name[0] == 'w' || name[0] == 'h' ? name[0]
                   : containsAny(name, {"x"})       ? 'x'
                   : containsAny(name, {"y"})       ? 'y'
                                                    : '?';
    const std::string wanted = letters.size() == 2 ? "wh" : "xywh";
    if (!std::is_permutation(letters.begin(), letters.end(), wanted.begin(), wanted.end()))
        throw Error(ErrorKind::Settings,
                    "{}: the line is neither numbers nor a heading such as 'cx,cy,w,h' or 'w,h'. "
                    "Correct it.",
                    place);
    std::vector<size_t> columns;
    for (const char letter : wanted)
        columns.push_back(letters.find(letter));
    return columns;
}

Anchors readAnchorFile(const Path &path)
{
    std::vector<size_t> order;
    std::vector<std::vector<float>> rows;
    const std::vector<std::string> lines = split(readText(path, "anchor file"), '\n');
    for (size_t i = 0; i < lines.size(); i++) {
        const std::string place = fmt::format("{}:{}", path.string(), i + 1);
        const auto numbers = numbersIn(lines[i]);
        if (numbers && numbers->empty())
            continue;
        if (!numbers && rows.empty() && order.empty()) {
            order = columnsOfHeading(lines[i], place);
            continue;
        }
        const size_t width = rows.empty() ? order.size() : rows[0].size();
        if (!numbers || (width > 0 && numbers->size() != width))
            throw Error(ErrorKind::Settings,
                        "{}: the line is not {} numbers, as those before it are. Correct it, and "
                        "write decimals with a point.",
                        place, width);
        rows.push_back(*numbers);
    }

    Anchors anchors{{}, path.string()};
    /* TensorFlow's box_priors.txt has four long lines: centre y, centre x, height and width. */
    constexpr size_t kLongLine = 64;
    if (rows.size() == 4 && rows[0].size() > kLongLine) {
        for (size_t i = 0; i < rows[0].size(); i++)
            anchors.numbers.insert(anchors.numbers.end(),
                                   {rows[1][i], rows[0][i], rows[3][i], rows[2][i]});
        return anchors;
    }
    for (const std::vector<float> &row : rows) {
        for (size_t i = 0; i < row.size(); i++)
            anchors.numbers.push_back(row[order.empty() ? i : order[i]]);
    }
    return anchors;
}

Skeleton linksIn(const Value &value)
{
    const char *wanted = "body, hand, none, a file, or pairs of keypoints from 0, like 0-1,1-2.";
    std::vector<size_t> ends;
    for (const std::string &word : words(flattened(value), std::string(kSeparators) + "-")) {
        const std::optional<int> index = parseInteger(word, 0, kMostKeypoints);
        if (!index)
            value.refuse(wanted);
        ends.push_back(*index);
    }
    if (ends.size() % 2 != 0)
        value.refuse(wanted);
    Skeleton links;
    for (size_t i = 0; i < ends.size(); i += 2)
        links.emplace_back(ends[i], ends[i + 1]);
    return links;
}

} // namespace

ColumnPlan readColumns(const Value &value)
{
    if (value.kind != Value::Kind::Map)
        return parseColumns(flattened(value), value.origin);
    std::string text;
    for (const auto &[output, fields] : value.entries)
        text += fmt::format("{} = {};", output, fields);
    return parseColumns(text, value.origin);
}

Anchors readAnchors(const Value &value)
{
    const auto numbers = numbersIn(flattened(value));
    const bool file =
        !numbers && value.kind == Value::Kind::Text && value.text.find(',') == std::string::npos;
    Anchors anchors = file ? readAnchorFile(resolvePath(value.text, value.base))
                           : Anchors{numbers.value_or(std::vector<float>())};
    if (anchors.numbers.empty() || anchors.numbers.size() % 2 != 0)
        value.refuse("pairs of width and height like 10,13, 16,30, or a file with cx,cy,w,h on "
                     "each line.");
    return anchors;
}

KeypointShape readKeypointShape(const Value &value)
{
    const std::vector<std::string> sides = words(toLower(flattened(value)), " ,x[]()");
    const auto count = sides.size() == 2 ? parseInteger(sides[0], 1, kMostKeypoints) : std::nullopt;
    const auto values = sides.size() == 2 ? parseInteger(sides[1], 2, 5) : std::nullopt;
    if (!count || !values)
        value.refuse("the number of keypoints x the 2 to 5 values of each, like 17x3.");
    return {static_cast<size_t>(*count), static_cast<size_t>(*values)};
}

Skeleton readSkeleton(const Value &value)
{
    const std::string name = canonicalSpelling(value.text);
    if (name == "none")
        return {};
    if (name == "body" || name == "hand")
        return name == "body" ? bodySkeleton() : handSkeleton();
    if (!name.ends_with(".yml") && !name.ends_with(".yaml"))
        return linksIn(value);

    const Path path = resolvePath(value.text, value.base);
    const YamlFile file(path, "skeleton file");
    for (const YamlFile::Entry &entry : file.entriesOf(file.root())) {
        if (entry.name == "links")
            return linksIn(file.valueOf(entry));
    }
    throw Error(ErrorKind::Settings,
                "{}: found no 'links'. Add them, as in 'links: [[0, 1], [1, 2]]'.", path.string());
}

int readBackground(const Value &value)
{
    const std::string word = canonicalSpelling(value.asText());
    const std::optional<int> id = word == "none"    ? kNoBackground
                                  : word == "first" ? 0
                                  : word == "last"  ? kLastIsBackground
                                                    : parseInteger(word, 0, 1 << 16);
    if (!id)
        value.refuse("a class id, first, last or none.");
    return *id;
}

} // namespace nnpipe

#include "config/labels/label_file.h"

#include <algorithm>
#include <charconv>

#include <glib.h>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"

namespace nnpipe {

namespace {

struct IndexedName {
    size_t id;
    std::string name;
};

std::string unquoted(std::string_view name)
{
    const bool quoted = name.size() >= 2 && name.front() == name.back() &&
                        (name.front() == '"' || name.front() == '\'');
    return std::string(quoted ? name.substr(1, name.size() - 2) : name);
}

/* Splits "3 car", "3: car" and "3,car". */
std::optional<IndexedName> splitIndexed(std::string_view line)
{
    size_t id = 0;
    const auto [stop, status] = std::from_chars(line.data(), line.data() + line.size(), id);
    const std::string_view rest = line.substr(stop - line.data());
    const size_t name = rest.find_first_not_of(" \t:,;=");
    if (status != std::errc() || name == 0 || name == std::string_view::npos)
        return std::nullopt;
    return IndexedName{id, unquoted(rest.substr(name))};
}

std::optional<size_t> idOf(std::string_view text)
{
    return parseInteger(text, 0, std::numeric_limits<int>::max());
}

void placeName(Names &names, const IndexedName &entry, const std::string &place)
{
    if (entry.id >= kMostClasses)
        throw Error(ErrorKind::Settings, "{}: class id {} is too large. Use ids below {}.", place,
                    entry.id, kMostClasses);
    names.resize(std::max(names.size(), entry.id + 1));
    if (!names[entry.id].empty())
        throw Error(ErrorKind::Settings,
                    "{}: class id {} is both '{}' and '{}'. Keep one of the two.", place, entry.id,
                    names[entry.id], entry.name);
    names[entry.id] = entry.name;
}

/* One `item { ... }` of a label map, or one of COCO's categories. */
void placeRecord(Names &names, const Options &fields, const std::string &place)
{
    const auto field = [&](const char *name) {
        return fields.contains(name) ? fields.at(name) : std::string();
    };
    const std::optional<size_t> id = idOf(field("id"));
    const std::string name = field("display_name").empty() ? field("name") : field("display_name");
    if (!id || name.empty())
        throw Error(ErrorKind::Settings, "{}: the entry has no {}. Give each an id and a name.",
                    place, id ? "name" : "id from 0 up");
    placeName(names, {*id, name}, place);
}

/* Reads protocol buffers' text format, as far as label maps use it. */
class LabelMapReader
{
public:
    LabelMapReader(std::string_view text, const std::string &source) : rest_(text), source_(source)
    {
    }

    Names read()
    {
        Names names;
        Options fields;
        std::string key;
        int depth = 0;
        for (std::string token = next(); !token.empty(); token = next()) {
            if (token == "{" || token == "}") {
                depth += token == "{" ? 1 : -1;
                if (depth == 0)
                    placeRecord(names, std::exchange(fields, {}), place());
                key.clear();
            } else if (key.empty()) {
                key = token;
            } else {
                /* Deeper ones are a class's keypoints, which have ids too. */
                if (depth == 1)
                    fields[key] = valueOf(token);
                key.clear();
            }
        }
        if (depth != 0)
            throw Error(ErrorKind::Settings,
                        "{}: the braces do not match. Close each item with }}.", place());
        return names;
    }

private:
    std::string place() const { return fmt::format("{}:{}", source_, line_); }

    static std::string valueOf(const std::string &token)
    {
        const std::string inner = unquoted(token);
        /* A backslash at the very end would make GLib complain. */
        const Handle<char, g_free> plain(g_strcompress((inner + " ").c_str()));
        const Handle<char, g_free> valid(g_utf8_make_valid(plain.get(), -1));
        return std::string(trim(valid.get()));
    }

    /* A brace, a word or a quoted text. It is empty at the end. */
    std::string next()
    {
        while (!rest_.empty() && std::string_view(" \t\n:,;#").find(rest_[0]) != rest_.npos) {
            line_ += rest_[0] == '\n';
            rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.find('\n'), rest_.size()) : 1);
        }
        size_t length = rest_.find_first_of(" \t\n:,;#{}");
        if (rest_.starts_with('"') || rest_.starts_with('\'')) {
            for (length = 1; length < rest_.size() && rest_[length] != rest_[0];)
                length += rest_[length] == '\\' ? 2 : 1;
            length++;
        }
        const std::string_view token = rest_.substr(0, std::max<size_t>(length, 1));
        rest_.remove_prefix(token.size());
        return std::string(token);
    }

    std::string_view rest_;
    const std::string &source_;
    int line_ = 1;
};

bool isComment(const std::string &line)
{
    return line == "#" || line.starts_with("# ") || line.starts_with("##");
}

/* A spreadsheet's row. In quotes a separator is text, and two quotes are one. */
Names cellsOf(std::string_view line, char separator)
{
    Names cells(1);
    bool quoted = false;
    for (size_t i = 0; i < line.size(); i++) {
        if (line[i] == '"' && !(quoted && line.substr(i + 1).starts_with('"')))
            quoted = !quoted;
        else if (line[i] == separator && !quoted)
            cells.emplace_back();
        else
            cells.back() += line[i] == '"' ? line[i++] : line[i];
    }
    for (std::string &cell : cells)
        cell = trim(cell);
    return cells;
}

struct TableHeading {
    char separator;
    size_t columns;
    size_t idColumn;
    size_t nameColumn;
};

/* Nothing unless the line names a column of ids and one of names. */
std::optional<TableHeading> headingIn(const std::string &line)
{
    const size_t first = line.find_first_of(",;\t");
    if (first == std::string::npos)
        return std::nullopt;
    const Names cells = cellsOf(canonicalSpelling(line), line[first]);
    const auto columnOf = [&](const Names &titles) -> size_t {
        return std::ranges::find_first_of(cells, titles) - cells.begin();
    };
    const TableHeading heading = {
        .separator = line[first],
        .columns = cells.size(),
        .idColumn = columnOf({"id", "index", "class-id"}),
        .nameColumn = columnOf({"name", "label", "class", "display-name", "class-name"})};
    if (std::max(heading.idColumn, heading.nameColumn) == cells.size())
        return std::nullopt;
    return heading;
}

/* Nothing unless the first line is a heading. */
std::optional<Names> namesInTable(const Names &lines, const std::string &source)
{
    const std::optional<TableHeading> heading = headingIn(lines[0]);
    if (!heading) {
        /* Each row of a table below a title would otherwise be taken for a name. */
        for (size_t i = 1; i < lines.size(); i++) {
            if (!lines[i].starts_with('#') && headingIn(lines[i]))
                throw Error(ErrorKind::Settings,
                            "{}:{}: the heading of a table must be the first line. Delete the "
                            "lines above it.",
                            source, i + 1);
        }
        return std::nullopt;
    }

    Names names;
    for (size_t i = 1; i < lines.size(); i++) {
        Names cells = cellsOf(lines[i], heading->separator);
        cells.resize(heading->columns);
        const std::string &id = cells[heading->idColumn];
        const std::string &name = cells[heading->nameColumn];
        if (!id.empty() || !name.empty())
            placeRecord(names, {{"id", id}, {"name", name}}, fmt::format("{}:{}", source, i + 1));
    }
    return names;
}

/* Nothing unless every line is like "car,3", and the numbers are those from 0 or 1 on. */
std::optional<Names> namesBeforeIds(const Names &lines)
{
    Names names(lines.size() + 1);
    for (const std::string &line : lines) {
        const size_t separator = line.find_last_of(",;:=\t");
        const std::optional<size_t> id = idOf(line.substr(separator + 1));
        if (separator == std::string::npos || separator == 0 || !id || *id >= names.size() ||
            !names[*id].empty())
            return std::nullopt;
        names[*id] = unquoted(trim(line.substr(0, separator)));
    }
    if (names.back().empty())
        names.pop_back();
    return names;
}

Names namesInLines(Names lines, const std::string &source)
{
    if (std::optional<Names> table = namesInTable(lines, source))
        return *table;
    const auto isFiller = [](const std::string &line) { return line.empty() || isComment(line); };
    const bool indexed = std::all_of(lines.begin(), lines.end(), [&](const std::string &line) {
        return isFiller(line) || splitIndexed(line);
    });
    if (std::optional<Names> reversed = indexed ? std::nullopt : namesBeforeIds(lines))
        return *reversed;

    Names names;
    for (size_t i = 0; i < lines.size(); i++) {
        const std::string place = fmt::format("{}:{}", source, i + 1);
        if (const auto entry = indexed ? splitIndexed(lines[i]) : std::nullopt)
            placeName(names, *entry, place);
        else if (!indexed && lines[i].empty())
            throw Error(ErrorKind::Settings,
                        "{}: the line is blank, so it is unclear whether it counts as a class. "
                        "Delete it, or write n/a for a class with no name.",
                        place);
        else if (!indexed && !isComment(lines[i]))
            names.push_back(unquoted(lines[i]));
    }
    return names;
}

Names namesInEntry(const YamlFile &file, const YamlFile::Entry &entry)
{
    const auto isList = [](const YamlFile::Entry &inner) { return inner.node.IsSequence(); };
    const std::vector<YamlFile::Entry> items =
        isList(entry) ? file.itemsOf(entry) : std::vector<YamlFile::Entry>();
    Names names;
    if (!items.empty() && items[0].node.IsMap()) {
        for (const YamlFile::Entry &item : items) {
            Options fields;
            for (const YamlFile::Entry &field : file.entriesOf(item)) {
                if (field.node.IsScalar())
                    fields[field.name] = field.node.Scalar();
            }
            placeRecord(names, fields, item.place);
        }
        return names;
    }

    /* Keras gives each id a list of a code and a name. */
    Value value = file.valueOf(entry);
    for (const YamlFile::Entry &inner : entry.node.IsMap() ? file.entriesOf(entry) : items) {
        if (entry.node.IsMap() && isList(inner) && inner.node.size() > 0)
            value.entries[inner.name] = file.valueOf(inner).items.back();
    }
    return namesInValue(value);
}

} // namespace

Names namesInText(const std::string &text, const std::string &source)
{
    Names lines = split(text, '\n');
    while (!lines.empty() && lines.back().empty())
        lines.pop_back();
    const auto first = std::find_if(lines.begin(), lines.end(), [](const std::string &line) {
        return !line.empty() && !line.starts_with('#');
    });
    if (first == lines.end())
        return {};

    if (first->starts_with('{') || (first->starts_with('[') && lines.back().ends_with(']') &&
                                    (lines.size() == 1 || !first->ends_with(']'))))
        return namesInYaml(YamlFile::ofLiteral(text, source, "label file"));
    const std::vector<std::string> start = words(*first, " \t:{");
    if (!start.empty() && start[0] == "item" && text.find('{') != std::string::npos)
        return LabelMapReader(text, source).read();
    /* DeepStream's classifiers have all names on one line. */
    if (lines.size() == 1 && first->find(';') != std::string::npos && !splitIndexed(*first))
        return split(first->substr(0, first->find_last_not_of(';') + 1), ';');
    return namesInLines(std::move(lines), source);
}

Names namesInJevoisText(const std::string &text, const std::string &source)
{
    Names names;
    size_t next = 0;
    const Names lines = split(text, '\n');
    if (std::optional<Names> table = namesInTable(lines, source))
        return *table;
    for (size_t i = 0; i < lines.size(); i++) {
        if (lines[i].empty() || lines[i].starts_with('#'))
            continue;
        const IndexedName entry =
            splitIndexed(lines[i]).value_or(IndexedName{next, unquoted(lines[i])});
        placeName(names, entry, fmt::format("{}:{}", source, i + 1));
        next = entry.id + 1;
    }
    return names;
}

Names namesInYaml(const YamlFile &file)
{
    if (!file.root().node.IsSequence()) {
        const std::vector<YamlFile::Entry> entries = file.entriesOf(file.root());
        for (const char *key : {"names", "labels", "id2label", "classes", "class_names",
                                "label_list", "categories"}) {
            for (const YamlFile::Entry &entry : entries) {
                if (entry.name == key)
                    return namesInEntry(file, entry);
            }
        }
    }
    return namesInEntry(file, file.root());
}

Names namesInValue(const Value &value)
{
    if (value.kind != Value::Kind::Map)
        return value.asList();
    /* PyTorch's class_to_idx has the ids second. */
    const bool idsFirst = std::any_of(value.entries.begin(), value.entries.end(),
                                      [](const auto &entry) { return !idOf(entry.second); }) ||
                          std::all_of(value.entries.begin(), value.entries.end(),
                                      [](const auto &entry) { return idOf(entry.first); });
    Names names;
    for (const auto &[key, text] : value.entries) {
        const std::optional<size_t> id = idOf(idsFirst ? key : text);
        if (!id)
            value.refuse(fmt::format("from class ids to names, and '{}' is not an id.", key));
        placeName(names, {*id, idsFirst ? text : key}, value.origin);
    }
    return names;
}

} // namespace nnpipe

#include "config/yaml_file.h"

#include <algorithm>
#include <map>

#include <glib.h>

#include "base/text.h"
#include "config/json_tree.h"
#include "config/setting_text.h"
#include "config/yaml_text.h"

namespace nnpipe {

bool isYamlName(const Path &path)
{
    const std::string extension = toLower(path.extension().string());
    return extension == ".yaml" || extension == ".yml";
}

YamlFile::YamlFile(const Path &path, std::string_view role, MessageCallback report)
    : YamlFile(path, readText(path, role), role, std::move(report))
{
}

YamlFile YamlFile::withVariables(const Path &path, const std::string &content,
                                 std::string_view role, MessageCallback report)
{
    YamlFile file(path, content, role, std::move(report));
    file.hasVariables_ = true;
    return file;
}

YamlFile YamlFile::ofLiteral(std::string_view text, const std::string &source,
                             std::string_view role)
{
    if (const std::optional<YAML::Node> json = parseJsonTree(replaceNoBreakSpaces(text)))
        return {source, *json, role};
    return {source, pythonLiteralAsYaml(text), role, {}};
}

YamlFile::YamlFile(const Path &path, const YAML::Node &root, std::string_view role)
    : path_(path), root_{.name = fmt::format("a {}", role), .place = path.string(), .node = root}
{
}

YamlFile::YamlFile(const Path &path, const std::string &content, std::string_view role,
                   MessageCallback report, bool namesLines)
    : path_(path), report_(std::move(report)), namesLines_(namesLines)
{
    const std::string text = replaceNoBreakSpaces(content);
    checkIndentation(path, text);

    std::vector<YAML::Node> documents;
    try {
        anchored_ = checkExtent(path, text);
        documents = YAML::LoadAll(text);
    } catch (const YAML::Exception &error) {
        throw Error(ErrorKind::Settings,
                    "{}: this is not valid YAML: {}. Check the indentation, quotes and brackets "
                    "on this line and the one before.{}",
                    placeOf(error.mark), error.msg,
                    error.msg == "unknown token"
                        ? " A value that begins with %, @ or ` needs quotes."
                        : "");
    }

    for (const YAML::Node &document : documents) {
        if (document.IsNull())
            continue;
        if (!root_.place.empty())
            throw Error(ErrorKind::Settings,
                        "{}: a second YAML document starts here, but a {} is one. Remove the "
                        "'---' line above.",
                        placeOf(document.Mark()), role);
        root_ = {fmt::format("a {}", role), placeOf(document.Mark()), document};
    }
    if (root_.place.empty())
        throw Error(ErrorKind::Settings,
                    "{}: the {} holds only comments or blank lines. Fill it in.", path.string(),
                    role);
}

std::vector<YamlFile::Entry> YamlFile::entriesWithRepeats(const Entry &mapping) const
{
    if (!mapping.node.IsMap() && !mapping.node.IsNull())
        throw Error(ErrorKind::Settings,
                    "{}: {} must hold 'key: value' lines, with a space after each colon, but "
                    "this is {}.",
                    mapping.place, mapping.name, mapping.node.IsScalar() ? "plain text" : "a list");

    std::vector<Entry> entries;
    std::vector<Entry> merged;
    for (const auto &pair : mapping.node) {
        Entry entry = {scalarOf(pair.first, mapping),
                       pair.first.Mark().is_null() ? mapping.place : placeOf(pair.first.Mark()),
                       pair.second};
        if (entry.name != "<<")
            entries.push_back(std::move(entry));
        else if (entry.node.IsSequence())
            std::ranges::copy(itemsOf(entry), std::back_inserter(merged));
        else
            merged.push_back(std::move(entry));
    }

    /* A mapping's own keys beat the merged ones, and of those the first wins. */
    std::set<std::string> names;
    for (size_t i = 0; i < entries.size() && !merged.empty(); i++)
        names.insert(canonicalSpelling(entries[i].name));
    for (const Entry &source : merged) {
        for (Entry &entry : entriesWithRepeats(source)) {
            if (names.insert(canonicalSpelling(entry.name)).second)
                entries.push_back(std::move(entry));
        }
    }
    return entries;
}

std::vector<YamlFile::Entry> YamlFile::entriesOf(const Entry &mapping, Names names) const
{
    std::vector<Entry> entries;
    std::map<std::string, std::string> places;
    for (Entry &entry : entriesWithRepeats(mapping)) {
        const auto [first, isNew] = places.emplace(
            names == Names::Keys ? canonicalSpelling(entry.name) : entry.name, entry.place);
        if (isNew) {
            entries.push_back(std::move(entry));
            continue;
        }
        const std::string problem =
            fmt::format("{}: '{}' was already given at {}. Keep one of the two.", entry.place,
                        entry.name, first->second);
        if (!report_)
            throw Error(ErrorKind::Settings, "{}", problem);
        report_(problem);
    }
    return entries;
}

std::optional<YamlFile::Entry> YamlFile::find(const Entry &mapping, std::string_view name) const
{
    std::optional<Entry> found;
    for (Entry &entry : entriesWithRepeats(mapping)) {
        if (entry.name == name && !entry.node.IsNull())
            found.emplace(std::move(entry));
    }
    return found;
}

std::vector<YamlFile::Entry> YamlFile::itemsOf(const Entry &list) const
{
    std::vector<Entry> items;
    for (const YAML::Node &item : list.node)
        items.push_back({list.name,
                         item.Mark().is_null()
                             ? fmt::format("{}: item {}", list.place, items.size() + 1)
                             : placeOf(item.Mark()),
                         item});
    return items;
}

Value YamlFile::valueOf(const Entry &entry) const
{
    Value value;
    value.origin = fmt::format("{}: {}", entry.place, entry.name);
    value.base = folder();
    if (entry.node.IsSequence()) {
        value.kind = Value::Kind::List;
        for (const auto &item : entry.node) {
            value.kind = item.IsSequence() ? Value::Kind::Table : value.kind;
            value.items.push_back(joinedOf(item, entry));
        }
    } else if (entry.node.IsMap()) {
        value.kind = Value::Kind::Map;
        for (const Entry &inner : entriesOf(entry))
            value.entries[inner.name] = joinedOf(inner.node, inner);
    } else {
        value.text = textIn(entry.node, entry);
    }
    return value;
}

std::string YamlFile::joinedOf(const YAML::Node &node, const Entry &owner) const
{
    /* Aliases can repeat a long list in every row. */
    constexpr size_t kLongestRow = 256;
    if (!node.IsSequence() || node.size() > kLongestRow)
        return textIn(node, owner);
    std::vector<std::string> items;
    for (const auto &item : node)
        items.push_back(textIn(item, owner));
    return join(items, ",");
}

std::string YamlFile::placeOf(const YAML::Mark &mark) const
{
    return mark.is_null() || !namesLines_ ? path_.string()
                                          : fmt::format("{}:{}", path_.string(), mark.line + 1);
}

std::string YamlFile::jsonOf(const Entry &entry) const
{
    std::vector<std::string> parts;
    if (entry.node.IsMap()) {
        for (const Entry &inner : entriesWithRepeats(entry))
            parts.push_back(inQuotes(inner.name) + ":" + jsonOf(inner));
        return "{" + join(parts, ",") + "}";
    }
    if (entry.node.IsSequence()) {
        for (const Entry &item : itemsOf(entry))
            parts.push_back(jsonOf(item));
        return "[" + join(parts, ",") + "]";
    }
    if (entry.node.IsNull())
        return "null";
    const std::string text = scalarOf(entry.node, entry);
    const bool isQuoted = entry.node.Tag() == "!";
    const bool isLiteral = g_regex_match_simple(
        R"(^(true|false|-?(0|[1-9]\d{0,14})(\.\d+)?)$)", text.c_str(),
        static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_CASELESS), GRegexMatchFlags());
    return isLiteral && !isQuoted ? toLower(text) : inQuotes(text);
}

/* A node with no line is not from the user's file, and must not reach the environment. */
std::string YamlFile::textIn(const YAML::Node &node, const Entry &owner) const
{
    const std::string text = scalarOf(node, owner);
    return hasVariables_ && !node.Mark().is_null()
               ? withVariablesFilledIn(text, placeOf(node.Mark()))
               : text;
}

std::string YamlFile::scalarOf(const YAML::Node &node, const Entry &owner) const
{
    if (node.IsNull())
        return {};
    if (!node.IsScalar())
        throw Error(ErrorKind::Settings,
                    "{}: {} holds a nested list or mapping where a plain value is wanted. If it "
                    "is text, put it in quotes.",
                    placeOf(node.Mark()), owner.name);
    return std::string(trim(node.Scalar()));
}

} // namespace nnpipe

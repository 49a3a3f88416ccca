#include "config/yaml_file.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "core/error.h"
#include "core/text.h"

namespace nnpipe {

namespace {

constexpr size_t kSurrogatePairLength = 12;

/* yaml-cpp reads some lines that are indented with tabs as if they were not indented. */
void refuseTabs(const Path &path, std::string_view text)
{
    for (int number = 1; !text.empty(); number++) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
        const size_t first = line.find_first_not_of(" \t");
        if (first != std::string_view::npos && line[first] != '#' && line.find('\t') < first)
            throw Error(Fault::Settings,
                        "{}:{}: the line is indented with a tab, which YAML does not allow. "
                        "Indent with spaces.",
                        path.string(), number);
    }
}

/* Text that is pasted from a web page has these where spaces were. */
std::string replaceNoBreakSpaces(std::string_view text)
{
    constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
    std::string result;
    for (std::string_view rest = text;;) {
        const size_t at = rest.find(kNoBreakSpace);
        result += rest.substr(0, at);
        if (at == std::string_view::npos)
            return result;
        result += ' ';
        rest.remove_prefix(at + kNoBreakSpace.size());
    }
}

/* JSON writes a character beyond the first 65,536 as two escapes, which YAML writes as one. */
std::optional<std::string> joinSurrogates(std::string_view escapes)
{
    unsigned high = 0;
    unsigned low = 0;
    if (escapes.size() < kSurrogatePairLength || !escapes.starts_with("\\u") ||
        !escapes.substr(6).starts_with("\\u"))
        return std::nullopt;
    std::from_chars(&escapes[2], &escapes[6], high, 16);
    std::from_chars(&escapes[8], escapes.data() + kSurrogatePairLength, low, 16);
    if (high >> 10 != 0x36 || low >> 10 != 0x37)
        return std::nullopt;
    return fmt::format("\\U{:08x}", 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff));
}

/* A literal's strings as YAML's double-quoted ones, whose escapes are nearly the same. */
std::string literalAsYaml(std::string_view text)
{
    std::string yaml;
    char quote = 0;
    for (size_t i = 0; i < text.size(); i++) {
        const char c = text[i];
        if (!quote) {
            quote = c == '"' || c == '\'' ? c : '\0';
            yaml += quote ? "\"" : c == '\t' ? " " : c == ':' ? ": " : std::string(1, c);
        } else if (const auto joined = joinSurrogates(text.substr(i))) {
            yaml += *joined;
            i += kSurrogatePairLength - 1;
        } else if (c == '\\' && i + 1 < text.size()) {
            yaml += text[++i] == '\'' ? "'" : text.substr(i - 1, 2);
        } else {
            yaml += c == quote ? "\"" : c == '"' ? "\\\"" : std::string(1, c);
            quote = c == quote ? '\0' : quote;
        }
    }
    return yaml;
}

} // namespace

bool isYamlName(const Path &path)
{
    const std::string extension = toLower(path.extension().string());
    return extension == ".yaml" || extension == ".yml";
}

YamlFile::YamlFile(const Path &path, std::string_view role)
    : YamlFile(path, readText(path, role), role)
{
}

YamlFile YamlFile::ofLiteral(std::string_view text, const std::string &source,
                             std::string_view role)
{
    return {source, literalAsYaml(text), role};
}

YamlFile::YamlFile(const Path &path, const std::string &content, std::string_view role)
    : path_(path)
{
    const std::string text = replaceNoBreakSpaces(content);
    refuseTabs(path, text);

    std::vector<YAML::Node> documents;
    try {
        documents = YAML::LoadAll(text);
    } catch (const YAML::Exception &error) {
        throw Error(Fault::Settings,
                    "{}: this is not valid YAML: {}. Check the indentation, quotes and brackets "
                    "on this line and the one before.",
                    placeOf(error.mark), error.msg);
    }

    for (const YAML::Node &document : documents) {
        if (document.IsNull())
            continue;
        if (!root_.place.empty())
            throw Error(Fault::Settings,
                        "{}: a second YAML document starts here, but a {} is one. Remove the "
                        "'---' line above.",
                        placeOf(document.Mark()), role);
        root_ = {fmt::format("a {}", role), placeOf(document.Mark()), document};
    }
    if (root_.place.empty())
        throw Error(Fault::Settings, "{}: the {} holds only comments or blank lines. Fill it in.",
                    path.string(), role);
}

std::vector<YamlFile::Entry> YamlFile::entriesWithRepeats(const Entry &mapping) const
{
    if (!mapping.node.IsMap() && !mapping.node.IsNull())
        throw Error(Fault::Settings,
                    "{}: {} must hold 'key: value' lines, with a space after each colon, but "
                    "this is {}.",
                    mapping.place, mapping.name, mapping.node.IsScalar() ? "plain text" : "a list");

    std::vector<Entry> entries;
    for (const auto &pair : mapping.node)
        entries.push_back({scalarOf(pair.first, mapping), placeOf(pair.first.Mark()), pair.second});
    return entries;
}

std::vector<YamlFile::Entry> YamlFile::entriesOf(const Entry &mapping) const
{
    std::vector<Entry> entries = entriesWithRepeats(mapping);
    std::map<std::string, std::string> places;
    for (const Entry &entry : entries) {
        const auto [first, isNew] = places.emplace(canonicalSpelling(entry.name), entry.place);
        if (!isNew)
            throw Error(Fault::Settings, "{}: '{}' was already given at {}. Keep one of the two.",
                        entry.place, entry.name, first->second);
    }
    return entries;
}

std::vector<YamlFile::Entry> YamlFile::itemsOf(const Entry &list) const
{
    std::vector<Entry> items;
    for (const YAML::Node &item : list.node)
        items.push_back({list.name, placeOf(item.Mark()), item});
    return items;
}

Value YamlFile::valueOf(const Entry &entry) const
{
    Value value;
    value.origin = fmt::format("{}: {}", entry.place, entry.name);
    value.base = path_.parent_path();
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
        value.text = scalarOf(entry.node, entry);
    }
    return value;
}

std::string YamlFile::joinedOf(const YAML::Node &node, const Entry &owner) const
{
    /* Aliases can repeat a long list in every row. */
    constexpr size_t kLongestRow = 256;
    if (!node.IsSequence() || node.size() > kLongestRow)
        return scalarOf(node, owner);
    std::vector<std::string> items;
    for (const auto &item : node)
        items.push_back(scalarOf(item, owner));
    return join(items, ",");
}

std::string YamlFile::placeOf(const YAML::Mark &mark) const
{
    return fmt::format("{}:{}", path_.string(), std::max(mark.line, 0) + 1);
}

std::string YamlFile::scalarOf(const YAML::Node &node, const Entry &owner) const
{
    if (node.IsNull())
        return {};
    if (!node.IsScalar())
        throw Error(Fault::Settings,
                    "{}: {} holds a nested list or mapping where a plain value is wanted. If it "
                    "is text, put it in quotes.",
                    placeOf(node.Mark()), owner.name);
    return std::string(trim(node.Scalar()));
}

} // namespace nnpipe

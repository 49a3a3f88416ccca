#include "config/yaml_text.h"

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include <glib.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

namespace nnpipe {

namespace {

/* Blank lines and comments may have tabs. */
bool isIndentedWithTab(std::string_view line)
{
    const size_t first = line.find_first_not_of(" \t");
    return first != std::string_view::npos && line[first] != '#' && line.find('\t') < first;
}

/* Adds up what a reader would meet if it followed every alias. */
class ExtentCounter final : public YAML::EventHandler
{
public:
    explicit ExtentCounter(const Path &path) : path_(path) {}

    std::set<int> anchored;

private:
    struct Extent {
        size_t values = 0;
        size_t bytes = 0;
        size_t depth = 0;
    };

    struct Open {
        YAML::anchor_t anchor;
        /* The totals when it began, and the depth of what it holds. */
        Extent start;
    };

    void OnDocumentStart(const YAML::Mark &mark) override
    {
        /* yaml-cpp finds documents without end at a comma that is outside brackets. */
        if (mark.pos == std::exchange(documentStart_, mark.pos))
            throw YAML::ParserException(mark, "a comma or bracket stands where none can");
        named_.clear();
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark &mark, YAML::anchor_t anchor) override
    {
        OnScalar(mark, {}, anchor, {});
    }
    void OnScalar(const YAML::Mark &mark, const std::string &, YAML::anchor_t anchor,
                  const std::string &text) override
    {
        begin(mark, anchor);
        add(mark, {0, text.size()});
        end();
    }
    void OnAlias(const YAML::Mark &mark, YAML::anchor_t anchor) override
    {
        if (!named_.contains(anchor))
            refuse(mark, "this alias stands inside the value that it names. Move it out");
        add(mark, named_[anchor]);
    }
    void OnSequenceStart(const YAML::Mark &mark, const std::string &, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value) override
    {
        begin(mark, anchor);
    }
    void OnSequenceEnd() override { end(); }
    void OnMapStart(const YAML::Mark &mark, const std::string &, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value) override
    {
        begin(mark, anchor);
    }
    void OnMapEnd() override { end(); }

    void begin(const YAML::Mark &mark, YAML::anchor_t anchor)
    {
        if (anchor != YAML::NullAnchor)
            anchored.insert(mark.pos);
        open_.push_back({anchor, total_});
        add(mark, {1});
    }

    void add(const YAML::Mark &mark, const Extent &extent)
    {
        total_.values += extent.values;
        total_.bytes += extent.bytes;
        if (open_.size() + extent.depth > kDeepestNesting)
            refuse(mark, fmt::format("values are nested more than {} deep. Check the brackets and "
                                     "aliases",
                                     kDeepestNesting));
        if (total_.values > kMostValues || total_.bytes > kMostText)
            refuse(mark, fmt::format("with its aliases written out, the file has more than {} "
                                     "values or {} MiB, which is the limit. Use fewer",
                                     kMostValues, kMostText >> 20));
        if (!open_.empty())
            open_.back().start.depth = std::max(open_.back().start.depth, extent.depth);
    }

    void end()
    {
        const Open ended = open_.back();
        open_.pop_back();
        const Extent extent = {total_.values - ended.start.values, total_.bytes - ended.start.bytes,
                               ended.start.depth + 1};
        if (ended.anchor != YAML::NullAnchor)
            named_[ended.anchor] = extent;
        if (!open_.empty())
            open_.back().start.depth = std::max(open_.back().start.depth, extent.depth);
    }

    [[noreturn]] void refuse(const YAML::Mark &mark, const std::string &why) const
    {
        throw Error(ErrorKind::Settings, "{}:{}: {}.", path_.string(), mark.line + 1, why);
    }

    const Path &path_;
    Extent total_;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, Extent> named_;
    int documentStart_ = -1;
};

} // namespace

/* Its strings become YAML's double-quoted ones, whose escapes are nearly the same. */
std::string pythonLiteralAsYaml(std::string_view text)
{
    std::string yaml;
    char quote = 0;
    for (size_t i = 0; i < text.size(); i++) {
        const char c = text[i];
        if (!quote) {
            quote = c == '"' || c == '\'' ? c : '\0';
            yaml += quote ? "\"" : c == '\t' ? " " : c == ':' ? ": " : std::string(1, c);
        } else if (c == '\\' && i + 1 < text.size()) {
            yaml += text[++i] == '\'' ? "'" : text.substr(i - 1, 2);
        } else {
            yaml += c == quote ? "\"" : c == '"' ? "\\\"" : std::string(1, c);
            quote = c == quote ? '\0' : quote;
        }
    }
    return yaml;
}

std::string replaceNoBreakSpaces(std::string_view text)
{
    constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
    std::string result;
    for (size_t at = 0; (at = text.find(kNoBreakSpace)) != std::string_view::npos;) {
        result.append(text.substr(0, at)) += ' ';
        text.remove_prefix(at + kNoBreakSpace.size());
    }
    return result.append(text);
}

std::string withVariablesFilledIn(std::string_view text, const std::string &place)
{
    constexpr std::string_view kNameLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    std::string filled;
    for (size_t at = 0; (at = text.find("${")) != text.npos;) {
        const size_t end = text.find_first_not_of(kNameLetters, at + 2);
        const bool escaped = at > 0 && text[at - 1] == '$';
        if (escaped || end == text.npos || end == at + 2 || text[end] != '}') {
            (filled += text.substr(0, escaped ? at : at + 1)) += '{';
            text.remove_prefix(at + 2);
            continue;
        }
        const std::string name(text.substr(at + 2, end - at - 2));
        const char *value = g_getenv(name.c_str());
        if (!value || !*value)
            throw Error(ErrorKind::Settings,
                        "{}: the environment variable {} is not set. Set it or, for the text "
                        "itself, write $${{{}}}.",
                        place, name, name);
        (filled += text.substr(0, at)) += value;
        text.remove_prefix(end + 1);
    }
    return filled += text;
}

/* yaml-cpp reads some lines that are indented with tabs as if they were not indented. */
void checkIndentation(const Path &path, std::string_view text)
{
    std::istringstream lines{std::string(text)};
    std::string line;
    for (size_t number = 1; std::getline(lines, line); number++) {
        if (!isIndentedWithTab(line))
            continue;
        size_t last = number;
        while (std::getline(lines, line) && isIndentedWithTab(line))
            last++;
        throw Error(ErrorKind::Settings,
                    "{}:{}: {} indented with a tab, which YAML does not allow. Indent with spaces.",
                    path.string(), number,
                    last == number ? "the line is"
                                   : fmt::format("the lines from here to {} are", last));
    }
}

std::set<int> checkExtent(const Path &path, const std::string &text)
{
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    ExtentCounter counter(path);
    while (parser.HandleNextDocument(counter)) {
    }
    return std::move(counter.anchored);
}

} // namespace nnpipe

#include "config/yaml_text.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "base/text.h"

namespace nnpipe {

namespace {

constexpr size_t kSurrogatePairLength = 12;
constexpr size_t kDeepest = 64;
/* COCO's categories for 65,536 classes come to about half of this. */
constexpr size_t kMostValues = 1'000'000;
constexpr size_t kMostText = size_t{16} << 20;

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

struct Line {
    std::string_view indent;
    std::string_view rest;

    bool counts() const { return !rest.empty() && rest[0] != '#'; }
    bool hasTab() const { return counts() && indent.find('\t') != std::string_view::npos; }
    bool opensBlock() const { return trim(rest.substr(0, rest.find(" #"))).ends_with(':'); }
};

std::vector<Line> linesOf(std::string_view text)
{
    std::vector<Line> lines;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
        const size_t first = std::min(line.find_first_not_of(" \t"), line.size());
        lines.push_back({line.substr(0, first), line.substr(first)});
    }
    return lines;
}

/* For each line, the indentation of the next that is indented with spaces alone. */
std::vector<size_t> indentsAhead(const std::vector<Line> &lines)
{
    std::vector<size_t> ahead(lines.size() + 1);
    for (size_t i = lines.size(); i-- > 0;)
        ahead[i] = lines[i].counts() && !lines[i].hasTab() ? lines[i].indent.size() : ahead[i + 1];
    return ahead;
}

/* It only serves to find the file's other mistakes, so a wrong guess does no harm. */
std::string reindented(const std::vector<Line> &lines)
{
    constexpr size_t kWidest = 200;
    const std::vector<size_t> ahead = indentsAhead(lines);
    const bool onlyTabs = std::ranges::max(ahead) == 0;
    std::string text;
    size_t before = 0;
    bool opened = false;
    for (size_t i = 0; i < lines.size(); i++) {
        const Line &line = lines[i];
        size_t width = line.indent.size();
        if (line.hasTab() && !onlyTabs)
            width = std::min(kWidest, !opened ? before : ahead[i] > before ? ahead[i] : before + 1);
        text.append(width, ' ').append(line.rest) += '\n';
        before = line.counts() ? width : before;
        opened = line.counts() ? line.opensBlock() : opened;
    }
    return text;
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
        if (open_.size() + extent.depth > kDeepest)
            refuse(mark, fmt::format("values are nested more than {} deep. Check the brackets and "
                                     "aliases",
                                     kDeepest));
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

/* yaml-cpp reads some lines that are indented with tabs as if they were not indented. */
std::string withPlainSpaces(const Path &path, std::string_view text, const MessageCallback &report)
{
    std::string plain = replaceNoBreakSpaces(text);
    const std::vector<Line> lines = linesOf(plain);
    for (size_t i = 0; i < lines.size(); i++) {
        if (!lines[i].hasTab())
            continue;
        const size_t first = i;
        while (i + 1 < lines.size() && lines[i + 1].hasTab())
            i++;
        const std::string problem = fmt::format(
            "{}:{}: {} indented with a tab, which YAML does not allow. Indent with spaces.",
            path.string(), first + 1,
            i == first ? "the line is" : fmt::format("the lines from here to {} are", i + 1));
        if (!report)
            throw Error(ErrorKind::Settings, "{}", problem);
        report(problem);
    }
    return std::ranges::any_of(lines, &Line::hasTab) ? reindented(lines) : plain;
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

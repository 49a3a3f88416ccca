#include "tools/support/description_editor.h"

#include <algorithm>

#include <glib.h>
#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"

namespace nnpipe {

namespace {

using Keys = std::vector<std::pair<std::string, std::string>>;
using Lines = std::vector<std::string>;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr size_t kLargestDescription = size_t{2} << 20;

size_t indentOf(const std::string &line)
{
    return line.find_first_not_of(" \r");
}

bool saysSomething(const std::string &line)
{
    return indentOf(line) != std::string::npos && line[indentOf(line)] != '#';
}

bool hasKey(const std::string &line, const std::string &key)
{
    const size_t colon = line.find(':');
    return colon != std::string::npos && canonicalSpelling(trim(line.substr(0, colon))) == key;
}

YAML::Node withKeys(YAML::Node section, const Keys &keys)
{
    for (const auto &[key, value] : keys) {
        for (const auto &entry : YAML::Clone(section)) {
            if (canonicalSpelling(entry.first.Scalar()) == key)
                section.remove(entry.first.Scalar());
        }
        if (!value.empty())
            section[key] = value;
    }
    return section;
}

void setInBlock(Lines &lines, size_t header, const Keys &keys, const std::string &lineEnd)
{
    size_t end = header + 1;
    while (end < lines.size() && (!saysSomething(lines[end]) || indentOf(lines[end]) > 0))
        end++;
    const auto first = std::find_if(&lines[header] + 1, lines.data() + end, saysSomething);
    const std::string indent(first == lines.data() + end ? 2 : indentOf(*first), ' ');

    for (const auto &[key, value] : keys) {
        size_t at = header + 1;
        while (at < end && !(indentOf(lines[at]) == indent.size() && hasKey(lines[at], key)))
            at++;
        const std::string line = fmt::format("{}{}: {}", indent, key, value);
        if (at < end && value.empty()) {
            lines.erase(lines.begin() + static_cast<ptrdiff_t>(at));
            end--;
        } else if (at < end) {
            const size_t comment = lines[at].find(" #");
            lines[at] = line + (comment == std::string::npos ? lineEnd : lines[at].substr(comment));
        } else if (!value.empty()) {
            lines.insert(lines.begin() + static_cast<ptrdiff_t>(header) + 1, line + lineEnd);
            end++;
        }
    }
}

std::string edited(std::string text, const Keys &keys)
{
    const std::string lineEnd = text.find("\r\n") == std::string::npos ? "" : "\r";
    if (!text.empty() && !text.ends_with('\n'))
        text += lineEnd + "\n";
    Lines lines;
    for (size_t start = 0; start < text.size(); start += lines.back().size() + 1)
        lines.push_back(text.substr(start, text.find('\n', start) - start));

    auto header = std::ranges::find_if(lines, [](const std::string &line) {
        return indentOf(line) == 0 && hasKey(line, "inference");
    });
    if (header == lines.end())
        header = lines.insert(header, "inference:" + lineEnd);
    const size_t open = header->find_first_not_of(" \r", header->find(':') + 1);
    const size_t close = header->rfind('}');
    if (open != std::string::npos && (*header)[open] == '{' && close != std::string::npos) {
        YAML::Emitter flow;
        flow << YAML::Flow << withKeys(YAML::Load(header->substr(open, close + 1 - open)), keys);
        header->replace(open, close + 1 - open, flow.c_str());
    } else {
        setInBlock(lines, header - lines.begin(), keys, lineEnd);
    }
    return join(lines, "\n") + "\n";
}

/* Each scalar with the path to it, in no order. */
void flatten(const YAML::Node &node, const std::string &path, Lines &found)
{
    size_t index = 0;
    if (node.IsScalar())
        found.push_back(path + "=" + node.Scalar());
    for (const auto &item : node) {
        if (node.IsMap())
            flatten(item.second, path + "/" + canonicalSpelling(item.first.Scalar()), found);
        else
            flatten(item, fmt::format("{}/{}", path, index++), found);
    }
}

bool differsOnlyBy(const std::string &before, const std::string &after, const Keys &keys)
{
    Lines expected;
    Lines found;
    flatten(YAML::Load(before), "", expected);
    flatten(YAML::Load(after), "", found);
    for (const auto &[key, value] : keys) {
        const std::string start = "/inference/" + key + "=";
        std::erase_if(expected, [&](const std::string &entry) { return entry.starts_with(start); });
        if (!value.empty())
            expected.push_back(start + value);
    }
    std::ranges::sort(expected);
    std::ranges::sort(found);
    return expected == found;
}

} // namespace

void setInferenceKeys(const Path &file, const Keys &keys)
{
    std::string before =
        isFile(file) ? readStart(file, "model description", kLargestDescription) : "";
    const std::string mark(before.starts_with(kByteOrderMark) ? kByteOrderMark : "");
    before.erase(0, mark.size());

    std::string after;
    try {
        after = edited(before, keys);
        if (!g_utf8_validate_len(before.data(), before.size(), nullptr) ||
            !differsOnlyBy(before, after, keys))
            after.clear();
    } catch (const YAML::Exception &) {
        after.clear();
    }
    if (after.empty())
        throw Error(ErrorKind::Output,
                    "{}: it is written in a way that cannot be changed safely, so it is left as it "
                    "is. Put the "
                    "best settings under 'inference' by hand.",
                    file.string());

    /* This keeps the file's mode, and a full disk leaves it whole. */
    GError *failure = nullptr;
    std::error_code unresolved;
    after.insert(0, mark);
    if (!g_file_set_contents(std::filesystem::weakly_canonical(file, unresolved).c_str(),
                             after.data(), std::ssize(after), &failure))
        throw Error(ErrorKind::Output,
                    "{}: it cannot be written: {}. Copy the model to a folder of your own.",
                    file.string(), Handle<GError, g_error_free>(failure)->message);
}

} // namespace nnpipe

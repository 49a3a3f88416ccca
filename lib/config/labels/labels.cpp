#include "config/labels/labels.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "config/labels/alphabet.h"
#include "config/labels/builtin_labels.h"
#include "config/labels/label_file.h"

namespace nnpipe {

namespace {

constexpr size_t kLongestName = 1024;

Labels checked(Names names, const std::string &source)
{
    if (names.size() > kMostClasses)
        throw Error(ErrorKind::Settings, "{}: found {} labels, but the most is {}. Check the file.",
                    source, names.size(), kMostClasses);
    for (std::string &name : names) {
        if (name.size() > kLongestName)
            throw Error(ErrorKind::Settings,
                        "{}: found a label of {} bytes, but the most is {}. Write one name to a "
                        "line.",
                        source, name.size(), kLongestName);
        /* How label files mark the gaps between ids. */
        if (name == "???" || toLower(name) == "n/a")
            name.clear();
    }
    if (std::all_of(names.begin(), names.end(), [](const auto &name) { return name.empty(); }))
        throw Error(ErrorKind::Settings,
                    "{}: the list of labels is empty. Give one name per class.", source);
    return {std::move(names), source};
}

/* Only the decoder knows whether it needs class names or an alphabet, so this gives both. */
template <typename ReadNames>
Labels withAlphabet(const std::string &text, const std::string &source, const ReadNames &readNames)
{
    constexpr size_t kShortestAlphabet = 10;
    Labels labels = {.source = source};
    Names alphabet = alphabetIn(text);
    try {
        labels = checked(readNames(), source);
    } catch (const Error &error) {
        if (alphabet.size() < kShortestAlphabet || alphabet.size() > kMostClasses ||
            text.starts_with("{\"") || text.starts_with("[\""))
            throw;
        labels.errorAsClasses = error.what();
    }
    labels.alphabet = std::move(alphabet);
    return labels;
}

Labels labelsOfText(const Value &value)
{
    const auto &sets = builtinLabels();
    if (const auto set = sets.find(toLower(value.text)); set != sets.end())
        return {set->second, fmt::format("the built-in set {}", set->first)};

    /* JSON is how a property gives names that hold commas. */
    if (value.text.starts_with("[\""))
        return labelsInText(value.text, value.origin);

    const Path path = resolvePath(value.text, value.base);
    const bool hasComma = value.text.find(',') != std::string::npos;
    const bool looksLikePath = !hasComma && value.text.find_first_of("./") != std::string::npos;
    if (isFile(path) || looksLikePath) {
        try {
            return readLabelFile(path);
        } catch (const Error &error) {
            throw Error(error.kind(), "{}: {}", value.origin, error.what());
        }
    }

    Names setNames;
    for (const auto &set : sets)
        setNames.push_back(set.first);
    if (!hasComma && nearestSpelling(value.text, setNames))
        throw Error(ErrorKind::Settings, "{}: '{}' is neither a file nor a built-in set. {}",
                    value.origin, value.text, suggestChoices(value.text, setNames));
    if (hasComma)
        return checked(value.asList(), value.origin);
    return withAlphabet(value.text,
                        fmt::format("{}: '{}' does not exist as a file, so it is one name",
                                    value.origin, value.text),
                        [&] { return value.asList(); });
}

} // namespace

Labels labelsFrom(const Value &value)
{
    if (value.kind == Value::Kind::Text)
        return labelsOfText(value);
    return labelsListedIn(value);
}

Labels labelsListedIn(const Value &value)
{
    return checked(namesInValue(value), value.origin);
}

Labels readLabelFile(const Path &path)
{
    if (isYamlName(path))
        return checked(namesInYaml(YamlFile(path, "label file")), path.string());
    const std::string text = readText(path, "label file");
    if (toLower(path.extension().string()) == ".json")
        return checked(namesInYaml(YamlFile::ofLiteral(text, path, "label file")), path.string());
    const std::string extension = toLower(path.extension().string());
    if (extension == ".csv" || extension == ".tsv")
        return checked(namesInText(text, path.string(), true), path.string());
    return withAlphabet(text, path.string(), [&] { return namesInText(text, path.string()); });
}

Labels labelsInText(const std::string &text, const std::string &source)
{
    return checked(namesInText(text, source), source);
}

Labels readJevoisLabels(const Path &path)
{
    return checked(namesInJevoisText(readText(path, "label file"), path.string()), path.string());
}

} // namespace nnpipe

#include "app/config/site_changes.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "config/json_tree.h"
#include "config/setting_text.h"
#include "config/value.h"

namespace nnpipe::app {

namespace {

/* A digest, so that no password of the user's file is copied. */
std::string digestOfKey(const InputKeys &keys, const std::string &key)
{
    const auto found = keys.find(key);
    return found == keys.end() ? "" : sha256Of(found->second);
}

std::vector<std::string> classesIn(const std::string &json)
{
    const YAML::Node node = parseJsonTree(json).value_or(YAML::Node());
    if (node.IsScalar())
        return Value{.text = node.Scalar()}.asList();
    std::vector<std::string> classes;
    for (size_t i = 0; node.IsSequence() && i < node.size(); i++)
        classes.push_back(node[i].Scalar());
    return classes;
}

/* The file's new `blur` must not show what the API's has hidden, unless it says `none`. */
std::string withBlurAdded(const std::string &inFile, const std::string &ofApi)
{
    std::vector<std::string> classes = classesIn(inFile);
    if (classes.empty() || classes == std::vector<std::string>{"none"})
        return inFile;
    for (const std::string &name : classesIn(ofApi)) {
        if (std::ranges::count(classes, name) == 0)
            classes.push_back(name);
    }
    return classes == classesIn(inFile) ? inFile : inQuotes(classes);
}

} // namespace

std::string placeOfChange(const std::string &input)
{
    return "the input '" + input + "' from the API";
}

InputChange InputChange::between(const InputKeys &inFile, const InputKeys &wanted)
{
    InputChange change = {.wasInFile = !inFile.empty()};
    if (wanted.empty()) {
        if (change.wasInFile)
            change.removedSource = digestOfKey(inFile, "source");
        return change;
    }
    for (const InputKeys *keys : {&inFile, &wanted}) {
        for (const auto &[key, unused] : *keys) {
            if (digestOfKey(inFile, key) != digestOfKey(wanted, key))
                change.edits[key] = {wanted.contains(key) ? wanted.at(key) : "null",
                                     digestOfKey(inFile, key)};
        }
    }
    return change;
}

InputKeys InputChange::appliedTo(InputKeys inFile) const
{
    if (wasInFile && (inFile.empty() || removedSource == digestOfKey(inFile, "source")))
        return {};
    for (const auto &[key, edit] : edits) {
        if (edit.fileDigest != digestOfKey(inFile, key)) {
            if (key == "blur")
                inFile.insert_or_assign(key, inFile.contains(key)
                                                 ? withBlurAdded(inFile.at(key), edit.value)
                                                 : edit.value);
            continue;
        }
        if (edit.value == "null")
            inFile.erase(key);
        else
            inFile[key] = edit.value;
    }
    return inFile;
}

} // namespace nnpipe::app

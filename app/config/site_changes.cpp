#include "app/config/site_changes.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/text.h"
#include "config/json_tree.h"
#include "config/setting_text.h"
#include "config/value.h"

namespace nnpipe::app {

namespace {

using Json = nlohmann::ordered_json;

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

/* Null unless the key holds things by their names. */
Json entriesIn(const std::string &key, const std::string &json)
{
    if (key != "zones" && key != "lines" && key != "ignore" && key != "limits" && key != "tags")
        return {};
    const Json entries = json == "null" ? Json::object() : Json::parse(json, nullptr, false);
    return entries.is_object() ? entries : Json();
}

std::string valueIn(const InputKeys &keys, const std::string &key)
{
    return keys.contains(key) ? keys.at(key) : "null";
}

std::map<std::string, std::string> digestsOfEntries(const Json &entries)
{
    std::map<std::string, std::string> digests;
    for (const auto &[name, value] : entries.items())
        digests[name] = sha256Of(value.dump());
    return digests;
}

/* The value of a key that both the API and then the file have changed. */
std::string merged(const std::string &key, const std::string &inFile, const InputChange::Edit &edit)
{
    if (key == "blur")
        return inFile == "null" ? edit.value : withBlurAdded(inFile, edit.value);
    const Json ofFile = entriesIn(key, inFile);
    Json entries = entriesIn(key, edit.value);
    if (ofFile.is_null() || entries.is_null())
        return inFile;
    for (const auto &[name, digest] : edit.entryDigests) {
        if (!ofFile.contains(name))
            entries.erase(name);
    }
    for (const auto &[name, digest] : digestsOfEntries(ofFile)) {
        if (!edit.entryDigests.contains(name) || edit.entryDigests.at(name) != digest)
            entries[name] = ofFile.at(name);
    }
    if (nlohmann::json(entries) == nlohmann::json(ofFile))
        return inFile;
    return entries.empty() ? "null" : entries.dump();
}

/* The digest of each source in the file, by the input's name. */
using Sources = std::map<std::string, std::string>;

/* The inputs that have just got the source of `former`, or else those that came as it went. */
std::vector<std::string> successorsOf(const std::string &former, const SiteChanges &stored,
                                      const Sources &sources)
{
    const InputChange &change = stored.at(former);
    const std::string ofApi =
        change.edits.contains("source") ? sha256Of(change.edits.at("source").value) : "";
    std::vector<std::string> withSource;
    std::vector<std::string> added;
    for (const auto &[name, source] : sources) {
        const bool isAdded = !stored.contains(name);
        if (isAdded)
            added.push_back(name);
        if (name != former && (source == change.fileSource || source == ofApi) &&
            (isAdded || stored.at(name).fileSource != source))
            withSource.push_back(name);
    }
    const bool hasJustGone = change.wasInFile && !change.isGone && !sources.contains(former);
    return withSource.empty() && hasJustGone ? added : withSource;
}

} // namespace

bool changesNothing(const SiteChanges &changes)
{
    return std::ranges::all_of(changes, [](const auto &one) { return one.second.isEmpty(); });
}

std::string placeOfChange(const std::string &input)
{
    return "the input '" + input + "' from the API";
}

InputChange WrittenSite::changeTo(const std::string &input, const InputKeys &wanted) const
{
    const InputKeys inFile = inputs.contains(input) ? inputs.at(input).inFile : InputKeys();
    InputChange change = {.wasInFile = !inFile.empty(),
                          .fileSource = digestOfKey(inFile, "source")};
    if (wanted.empty()) {
        if (change.wasInFile)
            change.removedSource = digestOfKey(inFile, "source");
        return change;
    }
    for (const InputKeys *keys : {&inFile, &wanted}) {
        for (const auto &[key, unused] : *keys) {
            if (digestOfKey(inFile, key) != digestOfKey(wanted, key))
                change.edits[key] = {valueIn(wanted, key), digestOfKey(inFile, key),
                                     digestsOfEntries(entriesIn(key, valueIn(inFile, key)))};
        }
    }
    return change;
}

/* Where it is not sure which input a change is for now, each one that it may be gets the `blur`. */
SiteChanges WrittenSite::updated(SiteChanges changes) const
{
    Sources sources;
    for (const auto &[name, input] : inputs) {
        if (!input.inFile.empty())
            sources[name] = digestOfKey(input.inFile, "source");
    }
    const SiteChanges stored = changes;
    for (const auto &[former, change] : stored) {
        if (change.edits.empty())
            continue;
        const std::vector<std::string> successors = successorsOf(former, stored, sources);
        const bool isGone = change.wasInFile && !sources.contains(former);
        const bool hasMoved =
            isGone || (change.wasInFile && sources.at(former) != change.fileSource);
        for (const std::string &name : successors) {
            if (hasMoved && successors.size() == 1 && changes[name].isEmpty()) {
                changes[name] = change;
                /* With another source it is only a guess, and the former input may come back. */
                if (isGone && sources.at(name) == change.fileSource)
                    changes.erase(former);
            } else if (change.edits.contains("blur")) {
                changes[name].edits.try_emplace("blur",
                                                InputChange::Edit{change.edits.at("blur").value});
            }
        }
    }

    for (const auto &[name, source] : sources) {
        changes[name].wasInFile = true;
        changes[name].fileSource = source;
    }
    for (auto &[name, change] : changes)
        change.isGone = change.wasInFile && !sources.contains(name);
    std::erase_if(changes, [&](const auto &one) {
        return one.second.isEmpty() && !sources.contains(one.first);
    });
    return changes;
}

InputKeys InputChange::appliedTo(InputKeys inFile) const
{
    if (wasInFile && (inFile.empty() || removedSource == digestOfKey(inFile, "source")))
        return {};
    for (const auto &[key, edit] : edits) {
        const std::string value = edit.fileDigest == digestOfKey(inFile, key)
                                      ? edit.value
                                      : merged(key, valueIn(inFile, key), edit);
        if (value == "null")
            inFile.erase(key);
        else
            inFile[key] = value;
    }
    return inFile;
}

} // namespace nnpipe::app

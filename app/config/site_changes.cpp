#include "app/config/site_changes.h"

#include "base/digest.h"

namespace nnpipe::app {

namespace {

/* A digest, so that no password of the user's file is copied. */
std::string digestOfKey(const InputKeys &keys, const std::string &key)
{
    const auto found = keys.find(key);
    return found == keys.end() ? "" : sha256Of(found->second);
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
        if (edit.fileDigest != digestOfKey(inFile, key))
            continue;
        if (edit.value == "null")
            inFile.erase(key);
        else
            inFile[key] = edit.value;
    }
    return inFile;
}

} // namespace nnpipe::app

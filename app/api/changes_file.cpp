#include "app/api/changes_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include "app/plan/counts_files.h"
#include "app/status/json_output.h"
#include "base/unique_fd.h"
#include "gst/elements.h"

namespace nnpipe::app {

namespace {

constexpr const char *kChangesFormat = "nnpipe-changes";
constexpr int kChangesVersion = 1;

InputChange readChange(const Json &json)
{
    InputChange change = {.wasInFile = json.at("was_in_file").get<bool>(),
                          .hasEnded = json.value("ended", false),
                          .fileSource = json.at("file_source"),
                          .isGone = json.at("gone")};
    if (json.contains("removed_source"))
        change.removedSource = json.at("removed_source").get<std::string>();
    for (const auto &[key, edit] : json.at("edits").items())
        change.edits[key] = {edit.at("value").dump(), edit.at("file_digest").get<std::string>(),
                             edit.at("entry_digests").get<std::map<std::string, std::string>>()};
    return change;
}

Json changeAsJson(const InputChange &change)
{
    Json json = {{"was_in_file", change.wasInFile},
                 {"file_source", change.fileSource},
                 {"gone", change.isGone},
                 {"edits", Json::object()}};
    if (change.hasEnded)
        json["ended"] = true;
    if (change.removedSource)
        json["removed_source"] = *change.removedSource;
    for (const auto &[key, edit] : change.edits)
        json["edits"][key] = {{"value", Json::parse(edit.value)},
                              {"file_digest", edit.fileDigest},
                              {"entry_digests", edit.entryDigests}};
    return json;
}

Path changesFileFor(const Path &config)
{
    return installation().sites / stateNameOf(config) / "changes.json";
}

} // namespace

/* A link to the file itself is not followed, since several sites may share one config so. */
ChangesFile::ChangesFile(const Path &config)
    : names_{changesFileFor(config),
             changesFileFor(identityOf(std::filesystem::absolute(config).parent_path()) /
                            config.filename())}
{
    const Path &found = isFile(names_[0]) || !isFile(names_[1]) ? names_[0] : names_[1];
    path_ = isFile(found) ? identityOf(found) : found;
}

void ChangesFile::linkNames() const
{
    for (const Path &name : names_) {
        if (isFile(name))
            continue;
        std::error_code failed;
        g_mkdir_with_parents(name.parent_path().c_str(), 0700);
        std::filesystem::remove(name, failed);
        std::filesystem::create_symlink(
            std::filesystem::relative(path_, name.parent_path(), failed), name, failed);
    }
}

SiteChanges ChangesFile::load() const
try {
    SiteChanges changes;
    if (!isFile(path_))
        return changes;
    const Json root = Json::parse(readText(path_, "file of changes"));
    if (root.at("format") != kChangesFormat || root.at("version") != kChangesVersion)
        throw Error(ErrorKind::Settings,
                    "{}: this is not version {} of the API's changes. Use the release that wrote "
                    "it, or delete it to go back to the config's own inputs.",
                    path_.string(), kChangesVersion);
    for (const auto &[name, change] : root.at("inputs").items())
        changes[name] = readChange(change);
    return changes;
} catch (const Json::exception &) {
    throw Error(ErrorKind::Settings,
                "{}: the API's changes are damaged. Put a good copy there, or delete it to go back "
                "to the config's own inputs.",
                path_.string());
}

void ChangesFile::store(const WrittenSite &site, const std::string &input,
                        const InputChange &change) const
{
    update([&](SiteChanges &changes) {
        changes = site.updated(changes);
        changes[input] = change;
        changes = site.updated(changes);
    });
}

void ChangesFile::bringUpToDate(const WrittenSite &site) const
{
    const SiteChanges stored = load();
    if (changesNothing(stored))
        return;
    linkNames();
    if (site.updated(stored) != stored)
        update([&](SiteChanges &changes) { changes = site.updated(changes); });
}

void ChangesFile::noteEnded(const std::set<std::string> &inputs) const
{
    update([&](SiteChanges &changes) {
        for (const std::string &input : inputs)
            changes[input].hasEnded = true;
    });
}

/* Only its owner may read it, since a camera's address may hold a password. */
void ChangesFile::update(const std::function<void(SiteChanges &)> &change) const
{
    g_mkdir_with_parents(path_.parent_path().c_str(), 0700);
    const UniqueFd folder(open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(folder.get(), LOCK_EX);
    SiteChanges changes = load();
    change(changes);

    Json root = {
        {"format", kChangesFormat}, {"version", kChangesVersion}, {"inputs", Json::object()}};
    for (const auto &[name, one] : changes)
        root["inputs"][name] = changeAsJson(one);
    GError *failure = nullptr;
    g_file_set_contents_full(path_.c_str(), (dumpJson(root) + "\n").c_str(), -1,
                             static_cast<GFileSetContentsFlags>(G_FILE_SET_CONTENTS_CONSISTENT |
                                                                G_FILE_SET_CONTENTS_DURABLE),
                             0600, &failure);
    if (const Handle<GError, g_error_free> error{failure})
        throw Error(ErrorKind::Output,
                    "{}: the change cannot be stored, and so is not made: {}. Make its folder "
                    "writable, or free some space.",
                    path_.string(), error->message);
}

} // namespace nnpipe::app

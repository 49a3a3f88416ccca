#include "schedule/shared_schedulers.h"

#include <list>

#include <sys/stat.h>

#include "config/importers/export_folder.h"
#include "runtime/model_format.h"

namespace nnpipe {

namespace {

/* Everything that a loaded model's behaviour depends on. */
struct SessionKey {
    std::vector<std::string> files;
    std::string credentials;
    SessionSettings settings;

    bool operator==(const SessionKey &) const = default;
};

struct Entry {
    explicit Entry(SessionKey own) : key(std::move(own)) {}

    const SessionKey key;
    /* Held while the model loads, so that those who want the same one wait and others do not. */
    std::mutex mutex;
    std::weak_ptr<InferenceScheduler> scheduler;
    /* One for each description that is in use with that scheduler. */
    std::vector<std::weak_ptr<const Model>> models;
};

/* `cp -p` keeps the time of modification, and not that of the change of status. */
std::string versionOf(const Path &file)
{
    struct stat status = {};
    if (stat(file.c_str(), &status) != 0)
        return file.string();
    return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size,
                       status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

SessionKey keyOf(const ModelSource &source, const Installation &installation)
{
    SessionKey key = {{versionOf(source.file)}, source.credentials, source.description.inference};
    std::ranges::transform(filesOf(source, installation), std::back_inserter(key.files), versionOf);
    /* A default that is written out is the same setting. */
    key.settings.isolation.inherit({Isolation::Process, ""});
    key.settings.fallback.inherit({false, ""});
    key.settings.minOffload.inherit({0, ""});
    key.settings.maxRestarts.inherit({kDefaultMaxRestarts, ""});
    return key;
}

/* An entry lives while its scheduler does, or while someone is loading that. */
std::shared_ptr<Entry> entryFor(SessionKey key)
{
    static std::mutex mutex;
    static std::list<std::weak_ptr<Entry>> entries;

    const std::lock_guard lock(mutex);
    entries.remove_if([](const std::weak_ptr<Entry> &held) { return held.expired(); });
    for (const std::weak_ptr<Entry> &held : entries) {
        if (std::shared_ptr<Entry> entry = held.lock(); entry && entry->key == key)
            return entry;
    }
    auto entry = std::make_shared<Entry>(std::move(key));
    entries.push_back(entry);
    return entry;
}

/* An equal description gets the same object, since a stream takes another for a change of model. */
std::shared_ptr<const Model> describedAs(ModelSource source, const Model &loaded, Entry &entry)
{
    std::erase_if(entry.models, [](const auto &model) { return model.expired(); });
    for (const std::weak_ptr<const Model> &held : entry.models) {
        std::shared_ptr<const Model> model = held.lock();
        if (model && model->name() == source.name &&
            model->description().preprocess == source.description.preprocess &&
            model->description().postprocess == source.description.postprocess)
            return model;
    }
    auto model = std::make_shared<const Model>(std::move(source), loaded);
    entry.models.push_back(model);
    return model;
}

} // namespace

std::set<Path> filesOf(const ModelSource &source, const Installation &installation)
{
    std::set<Path> files = {source.file};
    std::ranges::copy(companionsOf(source.file, findBackends(installation)),
                      std::inserter(files, files.end()));
    if (const std::optional<Graph> graph = readGraph(source.file)) {
        for (const std::string &name : graph->externalData)
            files.insert(source.file.parent_path() / name);
    }
    std::ranges::copy_if(exportFilesOf(source.file), std::inserter(files, files.end()), isFile);
    if (source.accelerated)
        files.insert(source.accelerated->file);
    return files;
}

SharedModel shareModel(ModelSource source, const InferenceSettings &settings,
                       const Installation &installation, const std::stop_token &stop)
{
    source = Model::resolve(source, settings, installation, [&](const ModelSource &form) {
        const std::shared_ptr<Entry> entry = entryFor(keyOf(form, installation));
        const std::lock_guard lock(entry->mutex);
        return !entry->scheduler.expired();
    });
    const std::shared_ptr<Entry> entry = entryFor(keyOf(source, installation));

    const std::lock_guard lock(entry->mutex);
    std::shared_ptr<InferenceScheduler> scheduler = entry->scheduler.lock();
    if (scheduler && scheduler->isUsable(stop))
        return {describedAs(std::move(source), *scheduler->model(), *entry), scheduler};
    auto loaded = std::make_unique<InferenceScheduler>(Model::open(source, installation, stop));
    scheduler.reset(loaded.release(), [kept = entry](InferenceScheduler *ended) mutable {
        delete ended;
        kept.reset();
    });
    entry->scheduler = scheduler;
    entry->models = {scheduler->model()};
    return {scheduler->model(), scheduler};
}

} // namespace nnpipe

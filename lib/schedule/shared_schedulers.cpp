#include "schedule/shared_schedulers.h"

#include <map>

#include <sys/stat.h>

#include "config/keys.h"
#include "config/setting_text.h"
#include "runtime/model_format.h"

namespace nnpipe {

namespace {

struct Entry {
    /* Held while the model loads, so that those who want the same one wait and others do not. */
    std::mutex mutex;
    std::weak_ptr<InferenceScheduler> scheduler;
};

/* `cp -p` keeps the time of modification, and not that of the change of status. */
std::string identityOf(const Path &file)
{
    struct stat status = {};
    if (stat(file.c_str(), &status) != 0)
        return file.string();
    return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size,
                       status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/* Everything that a loaded model's behaviour depends on. */
std::vector<std::string> keyOf(const ModelSource &source, const InferenceSettings &settings)
{
    Description stated = layered({.inference = settings}, source.description);
    stated.model = {};
    InferenceSettings &inference = stated.inference;
    inference.mode = {};
    inference.maxLatency = {};
    inference.outageTimeout = {};
    /* A default that is written out is the same setting. */
    inference.isolation.inherit({Isolation::Process, ""});
    inference.fallback.inherit({false, ""});
    inference.instances.inherit({1, ""});
    inference.minOffload.inherit({0, ""});
    inference.maxRestarts.inherit({kDefaultMaxRestarts, ""});

    std::vector<std::string> key = {source.name, identityOf(source.file), source.credentials};
    std::ranges::transform(filesOf(source), std::back_inserter(key), identityOf);
    for (const Key &setting : allKeys())
        key.push_back(*setting.show(stated));
    /* These two are shown only in brief. */
    key.push_back(textOf(stated.postprocess.anchors->numbers));
    if (stated.postprocess.labels)
        std::ranges::copy((*stated.postprocess.labels)->names, std::back_inserter(key));
    return key;
}

/* An entry lives while its scheduler does, or while someone is loading that. */
std::shared_ptr<Entry> entryFor(const std::vector<std::string> &key)
{
    static std::mutex mutex;
    static std::map<std::vector<std::string>, std::weak_ptr<Entry>> entries;

    const std::lock_guard lock(mutex);
    std::erase_if(entries, [](const auto &held) { return held.second.expired(); });
    std::shared_ptr<Entry> entry = entries[key].lock();
    if (!entry)
        entries[key] = entry = std::make_shared<Entry>();
    return entry;
}

} // namespace

std::set<Path> filesOf(const ModelSource &source)
{
    std::set<Path> files = {source.file};
    std::ranges::copy(companionsOf(source.file), std::inserter(files, files.end()));
    if (const std::optional<Graph> graph = readGraph(source.file)) {
        for (const std::string &name : graph->externalData)
            files.insert(source.file.parent_path() / name);
    }
    if (source.accelerated)
        files.insert(source.accelerated->file);
    return files;
}

std::shared_ptr<InferenceScheduler> sharedScheduler(ModelSource source,
                                                    const InferenceSettings &settings,
                                                    const Installation &installation,
                                                    const std::stop_token &stop)
{
    const std::shared_ptr<Entry> entry = entryFor(keyOf(source, settings));

    const std::lock_guard lock(entry->mutex);
    std::shared_ptr<InferenceScheduler> scheduler = entry->scheduler.lock();
    if (scheduler && scheduler->isUsable(stop))
        return scheduler;
    auto loaded = std::make_unique<InferenceScheduler>(
        Model::open(std::move(source), settings, installation, stop));
    scheduler.reset(loaded.release(), [kept = entry](InferenceScheduler *ended) mutable {
        delete ended;
        kept.reset();
    });
    entry->scheduler = scheduler;
    return scheduler;
}

} // namespace nnpipe

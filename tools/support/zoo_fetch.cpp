#include "tools/support/zoo_fetch.h"

#include <map>

#include <glib.h>

#include "base/error.h"
#include "base/text.h"
#include "gst/elements.h"
#include "tools/support/download.h"
#include "tools/support/wheel.h"

namespace nnpipe {

namespace {

/* `wheels` has those that earlier entries needed, so that each is downloaded once. */
void fetch(const ZooEntry &entry, std::map<std::string, Wheel> &wheels)
{
    for (const ZooFile &file : entry.files) {
        if (isFile(file.local) && (file.sha256.empty() || checksumOf(file.local) == file.sha256))
            continue;
        if (entry.wheel.empty())
            download(urlOf(file), file.local, file.sha256);
        else
            wheels.try_emplace(entry.wheel, entry.wheel, entry.cache)
                .first->second.extract(file.path, file.local, file.sha256);
    }
}

std::vector<ZooEntry> select(const std::vector<ZooEntry> &zoo,
                             const std::vector<std::string> &names)
{
    std::vector<ZooEntry> selected;
    for (const std::string &name : names) {
        const ZooEntry *entry = findEntry(zoo, name);
        if (!entry)
            throw Error(ErrorKind::NotFound, "The zoo has no model '{}'. {}", name,
                        suggestChoices(name, namesOf(zoo)));
        selected.push_back(*entry);
    }
    return selected;
}

} // namespace

std::vector<ZooEntry> installedZoo()
{
    std::vector<ZooEntry> zoo = readZoo(installation());
    if (zoo.empty())
        throw Error(ErrorKind::NotFound,
                    "{} holds no zoo index. Reinstall gst-nnpipe, or set NNPIPE_ZOO to the zoo's "
                    "folder.",
                    installation().zooDirectory.string());
    return zoo;
}

/* The variable is the one with which the hub's own clients are pointed at a mirror. */
std::string urlOf(const ZooFile &file)
{
    const char *mirror = g_getenv("HF_ENDPOINT");
    std::string hub = mirror && *mirror ? mirror : "https://huggingface.co";
    if (hub.ends_with('/'))
        hub.pop_back();
    return fmt::format("{}/{}/resolve/main/{}", hub, file.repository, file.path);
}

void fetchModels(const std::vector<std::string> &names,
                 const std::function<void(const ZooEntry &)> &done)
{
    std::map<std::string, Wheel> wheels;
    for (const ZooEntry &entry : select(installedZoo(), names)) {
        fetch(entry, wheels);
        done(entry);
    }
}

} // namespace nnpipe

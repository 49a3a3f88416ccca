#include "runtime/backend_loader.h"

#include <dlfcn.h>

#include "runtime/session.h"

namespace nnpipe {

std::map<std::string, Path> findBackends(const Installation &installation)
{
    constexpr std::string_view kPrefix = "libnnpipe-backend-";
    std::map<std::string, Path> modules;
    /* An earlier folder hides a later one. */
    for (const Path &directory : installation.backendDirectories) {
        std::error_code failed;
        for (const auto &entry : std::filesystem::directory_iterator(directory, failed)) {
            const std::string stem = entry.path().stem();
            if (stem.starts_with(kPrefix) && entry.path().extension() == ".so")
                modules.emplace(stem.substr(kPrefix.size()), entry.path());
        }
    }
    return modules;
}

const NnpipeBackend &loadBackend(const Path &module, const Path &subject)
{
    void *handle = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        throw BackendError(BackendError::Cause::Runtime, subject,
                           fmt::format("the module {} cannot be loaded ({}). Install what it "
                                       "lacks, or build it again.",
                                       module.string(), dlerror()));

    const auto entry = reinterpret_cast<decltype(&nnpipe_backend)>(dlsym(handle, "nnpipe_backend"));
    const NnpipeBackend *table = entry ? entry() : nullptr;
    if (!table || table->abi != NNPIPE_BACKEND_ABI ||
        table->size < offsetof(NnpipeBackend, probe) || !table->open || !table->run ||
        !table->close)
        throw BackendError(BackendError::Cause::Runtime, subject,
                           fmt::format("the module {} has no backend table of version {}. Rebuild "
                                       "it with this release's nnpipe/backend.h.",
                                       module.string(), NNPIPE_BACKEND_ABI));
    return *table;
}

} // namespace nnpipe

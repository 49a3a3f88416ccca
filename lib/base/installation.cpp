#include "base/installation.h"

#include <dlfcn.h>

#include <glib.h>

#include "base/text.h"

namespace nnpipe {

namespace {

std::string environment(const char *name)
{
    const char *value = g_getenv(name);
    return value ? value : "";
}

} // namespace

Installation Installation::around(const Path &directory, const Path &installedAs)
{
    /* In the build tree, every binary is one folder below the top. */
    const auto find = [&](const Path &installed, const Path &built) {
        const Path inBuildTree = directory.parent_path() / built;
        return isDirectory(inBuildTree)
                   ? inBuildTree
                   : (directory / installed.lexically_relative(installedAs)).lexically_normal();
    };

    Installation installation;
    for (const std::string &entry : split(environment("NNPIPE_BACKEND_PATH"), ':')) {
        if (!entry.empty())
            installation.backendDirectories.emplace_back(entry);
    }
    installation.backendDirectories.push_back(find(NNPIPE_BACKEND_DIR, "lib/backends"));
    installation.publisherDirectory = find(NNPIPE_PUBLISHER_DIR, "lib/publish/brokers");
    installation.userCodeDirectory = find(NNPIPE_USER_CODE_DIR, "lib/user_code");
    installation.glDirectory = find(NNPIPE_GL_DIR, "gst/gl");

    installation.worker = environment("NNPIPE_WORKER");
    if (installation.worker.empty())
        installation.worker = find(NNPIPE_WORKER_DIR, "worker") / "nnpipe-worker";

    installation.zooDirectory = environment("NNPIPE_ZOO");
    if (installation.zooDirectory.empty())
        installation.zooDirectory = find(NNPIPE_ZOO_DIR, "configs/zoo");

    installation.modelCache = environment("NNPIPE_MODEL_CACHE");
    if (installation.modelCache.empty())
        installation.modelCache = Path(g_get_user_cache_dir()) / "nnpipe" / "models";

    installation.compiledCache = environment("NNPIPE_COMPILED_CACHE");
    if (installation.compiledCache.empty())
        installation.compiledCache = Path(g_get_user_cache_dir()) / "nnpipe" / "compiled";
    else if (installation.compiledCache == "none")
        installation.compiledCache.clear();

    /* systemd gives a service a list of folders for its state. */
    Path state = split(environment("STATE_DIRECTORY"), ':').front();
    if (state.empty())
        state = Path(g_get_user_state_dir()) / "nnpipe";
    installation.spool = state / "spool";
    installation.counts = state / "counts";
    installation.sites = state / "sites";
    return installation;
}

Installation Installation::aroundThisLibrary(const Path &installedAs)
{
    static const char anchor = 0;
    Dl_info library = {};
    dladdr(&anchor, &library);
    std::error_code failed;
    const Path file = std::filesystem::canonical(library.dli_fname, failed);
    return around(file.parent_path(), installedAs);
}

} // namespace nnpipe

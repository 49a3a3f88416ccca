#include "backends/dlr/api.h"

#include <glob.h>

#include "backends/common/adapter.h"
#include "backends/common/shared_library.h"

namespace nnpipe::backend::dlr {

namespace {

/* Some of TI's images have the library only inside the Python package. */
std::vector<std::string> libraryNames()
{
    std::vector<std::string> names = {"libdlr.so"};
    glob_t found = {};
    const Owned<glob_t> owner(&found, globfree);
    if (glob("/usr/lib/python3*/site-packages/dlr/libdlr.so", 0, nullptr, &found) == 0)
        names.insert(names.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    return names;
}

Api load()
{
    const SharedLibrary library("DLR 1.6 or later", "NNPIPE_DLR_LIBRARY", libraryNames());
    Api loaded = {};
#define NNPIPE_BIND(name, type) library.bind(loaded.name, #name);
    NNPIPE_DLR_FUNCTIONS(NNPIPE_BIND)
#undef NNPIPE_BIND

    const char *version = nullptr;
    if (loaded.GetDLRVersion(&version) != 0 || !version)
        version = "unknown";
    std::snprintf(loaded.version, sizeof(loaded.version), "%s", version);
    return loaded;
}

} // namespace

const Api &api()
{
    static const Api kApi = load();
    return kApi;
}

} // namespace nnpipe::backend::dlr

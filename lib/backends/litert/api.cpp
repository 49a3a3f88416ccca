#include "backends/litert/api.h"

#include <dlfcn.h>

#include "backends/common/adapter.h"
#include "backends/common/shared_library.h"

namespace nnpipe::backend::litert {

namespace {

/* The library tells only the version of its interface, which is this in the pinned release. */
constexpr std::string_view kAbi = "1.7.";
constexpr const char *kRelease = "2.4";

/* Functions have changed their arguments between releases, and kept their names. */
std::string checkVersion(const SharedLibrary &library)
{
    Status (*getVersion)(const char **) = nullptr;
    library.bindOptional(getVersion, "LiteRtGetRuntimeAbiVersion");
    const char *abi = nullptr;
    if (!getVersion || getVersion(&abi) != kOk || !abi)
        library.refuse(std::string("it does not state an ABI version, so it is older than ") +
                       kRelease + ", the only release whose functions this backend knows");
    if (!std::string_view(abi).starts_with(kAbi))
        library.refuse(std::string("its ABI version is ") + abi +
                       ", and this backend knows only the functions of " + std::string(kAbi) +
                       "x, from ai-edge-litert " + kRelease);
    return std::string(kRelease) + " (ABI " + abi + ")";
}

Api load()
{
    const SharedLibrary library("LiteRT", "NNPIPE_LITERT_LIBRARY", {"libLiteRt.so"}, "litert");
    Api loaded = {};
    loaded.version = checkVersion(library);
#define NNPIPE_BIND(name, type) library.bind(loaded.name, "LiteRt" #name);
    NNPIPE_LITERT_FUNCTIONS(NNPIPE_BIND)
    NNPIPE_LITERT_METRICS_FUNCTIONS(NNPIPE_BIND)
#undef NNPIPE_BIND

    Dl_info found = {};
    dladdr(reinterpret_cast<void *>(loaded.CreateEnvironment), &found);
    const std::string file = found.dli_fname ? found.dli_fname : "";
    loaded.folder = file.find('/') == std::string::npos ? "." : file.substr(0, file.rfind('/'));
    return loaded;
}

} // namespace

const Api &api()
{
    static const Api kApi = load();
    return kApi;
}

void check(Status status, const char *action)
{
    if (status != kOk)
        throw Failure(NNPIPE_ERROR_MODEL, std::string("LiteRT cannot ") + action + " (status " +
                                              std::to_string(status) +
                                              "). Try the model with backend set to tflite.");
}

} // namespace nnpipe::backend::litert

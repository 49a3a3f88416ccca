#include "backends/nbg/api.h"

#include <fstream>

#include <dlfcn.h>

#include "backends/common/shared_library.h"

namespace nnpipe::backend::vx {

namespace {

/* No call gives the driver's release, but its file holds a text such as $VERSION$6.4.6:1214689$. */
std::string versionOf(const void *function)
{
    Dl_info found = {};
    if (!dladdr(function, &found))
        return "unknown";
    std::ifstream file(found.dli_fname, std::ios::binary);
    for (std::string piece; std::getline(file, piece, '$');) {
        if (piece == "VERSION" && std::getline(file, piece, '$') && !piece.empty() &&
            piece.size() < 40 && piece[0] >= '0' && piece[0] <= '9')
            return piece;
    }
    return "unknown";
}

Api load()
{
    const SharedLibrary library("VeriSilicon's OpenVX driver", "NNPIPE_NBG_LIBRARY",
                                {"libOpenVX.so.1", "libOpenVX.so"});
    Api loaded = {};
#define NNPIPE_BIND(name, type) library.bind(loaded.name, "vx" #name);
    NNPIPE_VX_FUNCTIONS(NNPIPE_BIND)
#undef NNPIPE_BIND
    library.bindOptional(loaded.QueryHardwareCaps, "vxQueryHardwareCaps");
    /* Any function of libGAL, on which the driver rests, leads to the file with the release. */
    void (*inGal)() = nullptr;
    library.bindOptional(inGal, "gcoHAL_QueryChipIdentity");
    loaded.version = versionOf(inGal ? reinterpret_cast<const void *>(inGal)
                                     : reinterpret_cast<const void *>(loaded.CreateContext));
    return loaded;
}

} // namespace

const Api &api()
{
    static const Api kApi = load();
    return kApi;
}

} // namespace nnpipe::backend::vx

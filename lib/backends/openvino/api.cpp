#include "backends/openvino/api.h"

#include <sstream>

#include "backends/common/shared_library.h"

namespace nnpipe::backend::openvino {

namespace {

Api load()
{
    /* Its soname changes with every release, so only the plain name can be known. */
    const SharedLibrary library("OpenVINO", "NNPIPE_OPENVINO_LIBRARY", {"libopenvino_c.so"},
                                "openvino");
    Api loaded = {};
#define NNPIPE_BIND(name, type) library.bind(loaded.name, "ov_" #name);
    NNPIPE_OPENVINO_FUNCTIONS(NNPIPE_BIND)
#undef NNPIPE_BIND

    Version version = {};
    if (loaded.get_openvino_version(&version) != kOk)
        library.refuse("it does not tell its version");
    const Owned<Version> owned(&version, loaded.version_free);
    const std::string_view build = version.build;
    loaded.version = build.substr(0, build.find('-'));
    return loaded;
}

} // namespace

const Api &api()
{
    static const Api kApi = load();
    return kApi;
}

std::string lastReason()
{
    const Owned<const char> message(api().get_last_err_msg(), api().free);
    std::istringstream lines(message ? message.get() : "");
    std::string reason;
    std::string place;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("Exception from ") || line.starts_with("Check '"))
            place = line;
        else if (!line.empty() && !line.starts_with("FrontEnd API failed"))
            reason += (reason.empty() ? "" : " ") + line;
    }
    /* Leaves room for the remedy. */
    reason = (reason.empty() ? place : reason).substr(0, 600);
    reason.erase(reason.find_last_not_of(".:! ") + 1);
    return reason.empty() ? "it gives no reason" : reason;
}

void check(Status status, const char *action, const char *remedy, NnpipeStatus blame)
{
    if (status != kOk)
        throw Failure(blame, "OpenVINO " + api().version + " " + action + ": " + lastReason() +
                                 ". " + remedy);
}

} // namespace nnpipe::backend::openvino

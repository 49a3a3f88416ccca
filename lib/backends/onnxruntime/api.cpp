#include "backends/onnxruntime/api.h"

#include <algorithm>
#include <charconv>

namespace nnpipe::backend::ort {

namespace {

/*
 * Release 1.N offers version N, except that TI's 1.7 offers 8. Asking for a newer one makes the
 * library print a complaint.
 */
uint32_t likelyApiVersion(std::string_view release)
{
    /* Where the release's name gives no hint, the search starts from the newest that is used. */
    uint32_t minor = 24;
    if (release.starts_with("1."))
        std::from_chars(release.data() + 2, release.data() + release.size(), minor);
    return std::max(minor, kOldestApi);
}

Api load()
{
    const ApiBase *(*getApiBase)() = nullptr;
    library().bind(getApiBase, "OrtGetApiBase");

    Api loaded = {};
    loaded.version = getApiBase()->getVersionString();
    loaded.apiVersion = likelyApiVersion(loaded.version) + 1;
    void *const *table = nullptr;
    while (!table && loaded.apiVersion > kOldestApi)
        table = static_cast<void *const *>(getApiBase()->getApi(--loaded.apiVersion));
    if (!table)
        library().refuse("it is version " + std::string(loaded.version) +
                         ", and 1.8 or later is needed");

#define NNPIPE_BIND(slot, name, type)                                                              \
    loaded.name = reinterpret_cast<decltype(loaded.name)>(table[slot]);
#define NNPIPE_BIND_LATER(since, slot, name, type)                                                 \
    if (loaded.apiVersion >= (since))                                                              \
    NNPIPE_BIND(slot, name, type)
    NNPIPE_ORT_FUNCTIONS(NNPIPE_BIND)
    NNPIPE_ORT_LATER_FUNCTIONS(NNPIPE_BIND_LATER)
#undef NNPIPE_BIND
#undef NNPIPE_BIND_LATER
    return loaded;
}

SharedLibrary openLibrary()
{
    SharedLibrary opened("ONNX Runtime", "NNPIPE_ONNXRUNTIME_LIBRARY",
                         {"libonnxruntime.so.1", "libonnxruntime.so"}, "onnxruntime");
    /* A wrong file must not be kept, so that the user can name another. */
    const ApiBase *(*getApiBase)() = nullptr;
    opened.bind(getApiBase, "OrtGetApiBase");
    return opened;
}

} // namespace

const SharedLibrary &library()
{
    static const SharedLibrary kLibrary = openLibrary();
    return kLibrary;
}

const Api &api()
{
    static const Api kApi = load();
    return kApi;
}

std::string reasonOf(OrtStatus *status)
{
    if (!status)
        return {};
    const Owned<OrtStatus> owned(status, api().ReleaseStatus);
    const std::string reason = api().GetErrorMessage(status);
    return reason.empty() ? "it gives no reason" : reason;
}

void fail(NnpipeStatus kind, const std::string &action, const std::string &reason,
          const std::string &remedy)
{
    const std::string start = "ONNX Runtime " + std::string(api().version) + " " + action + ": ";
    std::string line = reason;
    std::replace(line.begin(), line.end(), '\n', ' ');
    line.erase(line.find_last_not_of(". ") + 1);

    /* Long reasons have source files and C++ signatures in the middle, and the cause at the end. */
    constexpr size_t kKeptStart = 100;
    constexpr size_t kLongest = sizeof(NnpipeError::text) - 10;
    const size_t room =
        kLongest - std::min(start.size() + remedy.size(), kLongest - 3 * kKeptStart);
    if (line.size() > room)
        line.replace(kKeptStart, line.size() - room, " ... ");
    throw Failure(kind, start + line + ". " + remedy);
}

void check(OrtStatus *status, const char *action, const char *remedy, NnpipeStatus kind)
{
    if (status)
        fail(kind, action, reasonOf(status), remedy);
}

} // namespace nnpipe::backend::ort

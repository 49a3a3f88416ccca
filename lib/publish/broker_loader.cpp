#include "publish/broker_loader.h"

#include <dlfcn.h>

#include "base/error.h"

namespace nnpipe {

Connect loadBrokerModule(const std::string &protocol, const Installation &installation)
{
    const Path file =
        installation.publisherDirectory / fmt::format("libnnpipe-publisher-{}.so", protocol);
    if (!isFile(file))
        throw Error(ErrorKind::NotFound,
                    "{} is missing, so results cannot go to {}. Install nnpipe-publisher-{}, or "
                    "build with -D{}=enabled.",
                    file.string(), protocol, protocol, protocol);

    /* It is never closed, since a thread may still be waiting in it for the network. */
    void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        throw Error(ErrorKind::NotFound, "{} cannot be loaded ({}). Install what it lacks.",
                    file.string(), dlerror());
    const auto entry =
        reinterpret_cast<decltype(&nnpipe_publisher)>(dlsym(handle, "nnpipe_publisher"));
    if (!entry || std::string_view(entry()->release) != NNPIPE_VERSION)
        throw Error(ErrorKind::NotFound, "{} is of another release. Install that of {}.",
                    file.string(), NNPIPE_VERSION);
    return entry()->connect;
}

} // namespace nnpipe

#include "publish/broker_loader.h"

#include "base/module.h"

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
    return loadModule<BrokerModule>(file, "nnpipe_publisher").connect;
}

} // namespace nnpipe

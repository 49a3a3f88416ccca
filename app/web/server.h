#pragma once

#include <memory>

#include "app/status/status_store.h"
#include "app/web/address.h"

namespace nnpipe::app {

/* Serves the page, the metrics and the probes, with a thread for each connection. */
class Server
{
public:
    /* `tokenFile` may be empty. Throws if it cannot listen, or would do so openly with no token. */
    Server(const ListenAddress &address, const std::string &tokenFile, const StatusStore &store);
    ~Server();

    const std::string &url() const { return url_; }

private:
    class Daemon;

    std::string url_;
    std::unique_ptr<Daemon> daemon_;
};

} // namespace nnpipe::app

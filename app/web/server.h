#pragma once

#include <memory>

#include "app/api/request_queue.h"
#include "app/status/status_store.h"
#include "app/web/address.h"

namespace nnpipe::app {

/* Serves the page, the API, the metrics and the probes, with a thread for each connection. */
class Server
{
public:
    /* `tokenFile` may be empty. Throws if it cannot listen, or would do so openly with no token. */
    Server(const ListenAddress &address, const std::string &tokenFile, const StatusStore &store,
           RequestQueue &requests);
    ~Server();

    const std::string &url() const { return url_; }
    /* Without a token it does not. */
    bool takesWrites() const { return takesWrites_; }

private:
    class Daemon;

    std::string url_;
    bool takesWrites_ = false;
    std::unique_ptr<Daemon> daemon_;
};

} // namespace nnpipe::app

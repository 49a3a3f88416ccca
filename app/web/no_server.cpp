/* For a build without libmicrohttpd. */

#include "app/web/server.h"
#include "base/error.h"

namespace nnpipe::app {

class Server::Daemon
{
};

Server::Server(const ListenAddress &, const std::string &, const StatusStore &, RequestQueue &)
{
    throw Error(ErrorKind::Settings,
                "this build has no --http. Install libmicrohttpd, and build with -Dhttp=enabled.");
}

Server::~Server() = default;

} // namespace nnpipe::app

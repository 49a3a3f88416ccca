#include "app/web/server.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <microhttpd.h>

#include "app/web/access.h"
#include "app/web/assets.h"
#include "app/web/connection_list.h"
#include "app/web/reports.h"
#include "app/web/viewer.h"
#include "base/unique_fd.h"

namespace nnpipe::app {

namespace {

/* The list keeps far fewer. This leaves room for those that it has ended, until their threads do.
 */
constexpr unsigned kMostConnections = 4096;
constexpr unsigned kIdleSeconds = 20;

using Response = Handle<MHD_Response, MHD_destroy_response>;

struct Answer {
    unsigned status;
    const char *type;
    Response response;
};

Answer answerWith(unsigned status, std::string_view body,
                  const char *type = "text/plain; charset=utf-8")
{
    return {status, type,
            Response(MHD_create_response_from_buffer(body.size(), const_cast<char *>(body.data()),
                                                     MHD_RESPMEM_MUST_COPY))};
}

Answer answerProbe(bool well)
{
    return well ? answerWith(MHD_HTTP_OK, "ok\n")
                : answerWith(MHD_HTTP_SERVICE_UNAVAILABLE, "no\n");
}

Answer answerWithStream(std::unique_ptr<Viewer> viewer)
{
    constexpr size_t kBlockBytes = size_t{64} << 10;
    const auto read = [](void *self, uint64_t, char *buffer, size_t size) noexcept -> ssize_t {
        try {
            const size_t count = static_cast<Viewer *>(self)->read({buffer, size});
            return count > 0 ? static_cast<ssize_t>(count) : MHD_CONTENT_READER_END_OF_STREAM;
        } catch (const std::exception &) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    };
    Response response(
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, kBlockBytes, read, viewer.get(),
                                          [](void *self) { delete static_cast<Viewer *>(self); }));
    if (response)
        std::ignore = viewer.release();
    return {MHD_HTTP_OK, Viewer::kStreamType, std::move(response)};
}

std::string valueIn(MHD_Connection *connection, MHD_ValueKind kind, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, kind, name);
    return value ? value : "";
}

int socketOf(MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void track(void *list, MHD_Connection *connection, void **,
           MHD_ConnectionNotificationCode change) noexcept
{
    auto &connections = *static_cast<ConnectionList *>(list);
    try {
        if (change == MHD_CONNECTION_NOTIFY_STARTED)
            connections.add(socketOf(connection));
        else
            connections.remove(socketOf(connection));
    } catch (const std::exception &) {
        shutdown(socketOf(connection), SHUT_RDWR);
    }
}

/* It fills in the port, if any was allowed. */
UniqueFd listenOn(ListenAddress &address)
{
    const uint16_t port = htons(address.port);
    sockaddr_in four = {.sin_family = AF_INET, .sin_port = port};
    sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = port};
    inet_pton(AF_INET, address.host.c_str(), &four.sin_addr);
    inet_pton(AF_INET6, address.host.c_str(), &six.sin6_addr);
    const bool version6 = address.isVersion6();
    auto *name =
        version6 ? reinterpret_cast<sockaddr *>(&six) : reinterpret_cast<sockaddr *>(&four);
    socklen_t size = version6 ? sizeof(six) : sizeof(four);

    UniqueFd listener(socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int yes = 1;
    /* A slow viewer then skips pictures, and is not shown old ones from the kernel's buffer. */
    const int mostUnsent = 128 << 10;
    if (!listener.valid() ||
        setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
        setsockopt(listener.get(), SOL_SOCKET, SO_SNDBUF, &mostUnsent, sizeof(mostUnsent)) != 0 ||
        bind(listener.get(), name, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
        getsockname(listener.get(), name, &size) != 0)
        throw Error(ErrorKind::Output,
                    "cannot listen on {}: {}. Give --http another port or address.", address.text(),
                    errorText(errno));
    address.port = ntohs(version6 ? six.sin6_port : four.sin_port);
    return listener;
}

} // namespace

class Server::Daemon
{
public:
    Daemon(UniqueFd listener, std::string token, const StatusStore &store)
        : token_(std::move(token)), store_(store), listener_(std::move(listener)),
          daemon_(MHD_start_daemon(
              MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
              nullptr, nullptr, handle, this, MHD_OPTION_LISTEN_SOCKET, listener_.get(),
              MHD_OPTION_CONNECTION_LIMIT, kMostConnections, MHD_OPTION_NOTIFY_CONNECTION, track,
              &connections_, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END))
    {
        if (!daemon_)
            throw Error(ErrorKind::Output, "the HTTP server cannot start: {}.", errorText(errno));
    }

    /* Quiesced, the library leaves the socket to its owner. */
    ~Daemon()
    {
        closing_.request_stop();
        MHD_quiesce_daemon(daemon_.get());
    }

private:
    static MHD_Result handle(void *self, MHD_Connection *connection, const char *path,
                             const char *method, const char *, const char *, size_t *,
                             void **begun) noexcept
    {
        /* An answer before the request has ended would close the connection. */
        const bool reads = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
        if (reads && !std::exchange(*begun, self))
            return MHD_YES;
        try {
            return send(connection, reads ? static_cast<Daemon *>(self)->answer(connection, path)
                                          : answerWith(MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n"));
        } catch (const std::exception &) {
            return MHD_NO;
        }
    }

    static MHD_Result send(MHD_Connection *connection, const Answer &answer)
    {
        if (!answer.response)
            return MHD_NO;
        const auto add = [&](const char *name, const char *value) {
            MHD_add_response_header(answer.response.get(), name, value);
        };
        add("Content-Type", answer.type);
        add("Cache-Control", "no-store");
        add("X-Content-Type-Options", "nosniff");
        add("Cross-Origin-Resource-Policy", "same-origin");
        add("Content-Security-Policy", "default-src 'self'; img-src 'self' blob: data:; "
                                       "base-uri 'none'; frame-ancestors 'none'");
        if (answer.status == MHD_HTTP_UNAUTHORIZED)
            add("WWW-Authenticate", "Basic realm=\"nnpipe: the token is the password\"");
        if (answer.status == MHD_HTTP_METHOD_NOT_ALLOWED)
            add("Allow", "GET, HEAD");
        return MHD_queue_response(connection, answer.status, answer.response.get());
    }

    Answer answer(MHD_Connection *connection, std::string_view path)
    {
        connections_.noteRequest(socketOf(connection));
        if (path == "/healthz")
            return answerProbe(store_.isAlive());
        if (path == "/readyz")
            return answerProbe(store_.isAlive() && store_.status()->ready);
        if (token_.empty() && !namesLoopback(valueIn(connection, MHD_HEADER_KIND, "Host")))
            return answerWith(
                MHD_HTTP_FORBIDDEN,
                "Without a token, only localhost is served. Set NNPIPE_HTTP_TOKEN.\n");
        if (!token_.empty() &&
            !holdsToken(valueIn(connection, MHD_HEADER_KIND, "Authorization"), token_))
            return answerWith(MHD_HTTP_UNAUTHORIZED,
                              "Give the token as the password, or as 'Authorization: Bearer'.\n");

        if (path == "/")
            return answerWith(MHD_HTTP_OK, kPageMarkup, "text/html; charset=utf-8");
        if (path == "/page.js")
            return answerWith(MHD_HTTP_OK, kPageScript, "text/javascript; charset=utf-8");
        if (path == "/page.css")
            return answerWith(MHD_HTTP_OK, kPageStyle, "text/css; charset=utf-8");
        if (path == "/status.json")
            return answerWith(MHD_HTTP_OK, statusJson(store_), "application/json");
        if (path == "/metrics")
            return answerWith(MHD_HTTP_OK, metricsText(store_),
                              "text/plain; version=0.0.4; charset=utf-8");
        if (path == "/frame.jpg" || path == "/video.mjpg")
            return answerViewer(connection, path == "/video.mjpg");
        return answerWith(MHD_HTTP_NOT_FOUND, "There is no such page.\n");
    }

    Answer answerViewer(MHD_Connection *connection, bool streams)
    {
        auto viewer = std::make_unique<Viewer>(
            store_, valueIn(connection, MHD_GET_ARGUMENT_KIND, "flow"),
            connections_.admitViewer(socketOf(connection)), closing_.get_token());
        if (!viewer->preview())
            return answerWith(MHD_HTTP_NOT_FOUND, "There is no such flow. Add ?flow=NAME.\n");
        if (viewer->isOneTooMany())
            return answerWith(MHD_HTTP_SERVICE_UNAVAILABLE, "There are too many viewers.\n");
        if (streams)
            return answerWithStream(std::move(viewer));
        const PreviewTap::Picture picture = viewer->nextPicture();
        return picture ? answerWith(MHD_HTTP_OK, *picture, "image/jpeg")
                       : answerWith(MHD_HTTP_SERVICE_UNAVAILABLE, "The flow gives no video.\n");
    }

    const std::string token_;
    const StatusStore &store_;
    std::stop_source closing_;
    ConnectionList connections_;
    UniqueFd listener_;
    Handle<MHD_Daemon, MHD_stop_daemon> daemon_;
};

Server::Server(const ListenAddress &address, const std::string &tokenFile, const StatusStore &store)
{
    std::string token = readToken(tokenFile);
    if (token.empty() && !address.isLoopback())
        throw Error(ErrorKind::Settings,
                    "--http {} would show the video to the network, so it needs a token. Set "
                    "NNPIPE_HTTP_TOKEN, or give --http-token-file.",
                    address.text());
    ListenAddress bound = address;
    daemon_ = std::make_unique<Daemon>(listenOn(bound), std::move(token), store);
    url_ = fmt::format("http://{}/", bound.text());
}

Server::~Server() = default;

} // namespace nnpipe::app

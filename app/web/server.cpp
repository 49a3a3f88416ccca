#include "app/web/server.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>

#include "app/web/access.h"
#include "app/web/answer.h"
#include "app/web/api.h"
#include "app/web/assets.h"
#include "app/web/connection_list.h"
#include "app/web/reports.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace nnpipe::app {

namespace {

/* The list keeps far fewer. This leaves room for those that it has ended, until their threads do.
 */
constexpr unsigned kMostConnections = 4096;
constexpr unsigned kIdleSeconds = 20;

constexpr size_t kLargestBody = size_t{1} << 20;

HttpAnswer answerProbe(bool well)
{
    return well ? HttpAnswer::of(MHD_HTTP_OK, "ok\n")
                : HttpAnswer::of(MHD_HTTP_SERVICE_UNAVAILABLE, "no\n");
}

HttpAnswer answerWithJson(const Reply &reply)
{
    return HttpAnswer::of(reply.status, reply.body.is_null() ? "" : dumpJson(reply.body, -1),
                          "application/json");
}

/* The library leaves the escapes in, since an input's name may have a slash. */
std::string unescaped(const std::string &text)
{
    const Handle<char, g_free> plain(g_uri_unescape_string(text.c_str(), nullptr));
    return plain ? plain.get() : text;
}

size_t leaveEscapes(void *, MHD_Connection *, char *text)
{
    return std::strlen(text);
}

void forgetBody(void *, MHD_Connection *, void **body, MHD_RequestTerminationCode)
{
    delete static_cast<std::string *>(std::exchange(*body, nullptr));
}

Options argumentsIn(MHD_Connection *connection)
{
    Options arguments;
    const auto add = [](void *all, MHD_ValueKind, const char *name, const char *value) noexcept {
        (*static_cast<Options *>(all))[name] = unescaped(value ? value : "");
        return MHD_YES;
    };
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &arguments);
    return arguments;
}

std::string headerIn(MHD_Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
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
    Daemon(UniqueFd listener, std::string token, const StatusStore &store, RequestQueue &requests)
        : token_(std::move(token)), store_(store), requests_(requests),
          listener_(std::move(listener)),
          daemon_(MHD_start_daemon(
              MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
              nullptr, nullptr, handle, this, MHD_OPTION_LISTEN_SOCKET, listener_.get(),
              MHD_OPTION_CONNECTION_LIMIT, kMostConnections, MHD_OPTION_NOTIFY_CONNECTION, track,
              &connections_, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
              MHD_OPTION_NOTIFY_COMPLETED, forgetBody, nullptr, MHD_OPTION_UNESCAPE_CALLBACK,
              leaveEscapes, nullptr, MHD_OPTION_END))
    {
        if (!daemon_)
            throw Error(ErrorKind::Output, "the HTTP server cannot start: {}.", errorText(errno));
    }

    /* Quiesced, the library leaves the socket to its owner. */
    ~Daemon()
    {
        closing_.request_stop();
        requests_.close();
        MHD_quiesce_daemon(daemon_.get());
    }

private:
    static MHD_Result handle(void *data, MHD_Connection *connection, const char *path,
                             const char *method, const char *, const char *piece, size_t *pieceSize,
                             void **state) noexcept
    try {
        auto &self = *static_cast<Daemon *>(data);
        const bool reads = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
        /* An answer before the request has ended would close the connection. */
        if (!*state) {
            *state = new std::string;
            return MHD_YES;
        }
        auto &body = *static_cast<std::string *>(*state);
        if (*pieceSize > 0) {
            const size_t size = std::exchange(*pieceSize, 0);
            if (body.size() <= kLargestBody && !self.refusalFor(connection, reads))
                body.append(piece, size);
            return MHD_YES;
        }
        return self.answer(connection, method, path, reads, body).send(connection);
    } catch (const std::exception &) {
        return MHD_NO;
    }

    std::optional<std::pair<unsigned, const char *>> refusalFor(MHD_Connection *connection,
                                                                bool reads) const
    {
        if (token_.empty() && !namesLoopback(headerIn(connection, "Host")))
            return {{MHD_HTTP_FORBIDDEN,
                     "Without a token, only localhost is served. Set NNPIPE_HTTP_TOKEN."}};
        if (!token_.empty() && !holdsToken(headerIn(connection, "Authorization"), token_))
            return {{MHD_HTTP_UNAUTHORIZED,
                     "Give the token as the password, or as 'Authorization: Bearer'."}};
        if (!reads && token_.empty())
            return {{MHD_HTTP_FORBIDDEN, "A change needs a token. Start the app with "
                                         "NNPIPE_HTTP_TOKEN or --http-token-file."}};
        if (!reads &&
            comesFromAnotherSite(headerIn(connection, "Sec-Fetch-Site"),
                                 headerIn(connection, "Origin"), headerIn(connection, "Host")))
            return {{MHD_HTTP_FORBIDDEN, "Another web site cannot change anything."}};
        return std::nullopt;
    }

    HttpAnswer answer(MHD_Connection *connection, const char *method, std::string_view path,
                      bool reads, const std::string &body)
    {
        connections_.noteRequest(socketOf(connection));
        const bool isApi = path == "/api" || path.starts_with("/api/");
        if (!reads && !isApi) {
            HttpAnswer refusal = HttpAnswer::of(MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
            refusal.headers["Allow"] = "GET, HEAD";
            return refusal;
        }
        if (path == "/healthz")
            return answerProbe(store_.isAlive());
        if (path == "/readyz")
            return answerProbe(store_.isAlive() && store_.status()->ready);
        if (const auto refusal = refusalFor(connection, reads))
            return isApi ? answerWithJson(Reply::refusal(refusal->first, {refusal->second}))
                         : HttpAnswer::of(refusal->first, fmt::format("{}\n", refusal->second));

        if (isApi)
            return answerApi(connection, method, path, body);
        if (path == "/status.json")
            return HttpAnswer::of(MHD_HTTP_OK, statusJson(store_), "application/json");
        if (path == "/metrics")
            return HttpAnswer::of(MHD_HTTP_OK, metricsText(store_),
                                  "text/plain; version=0.0.4; charset=utf-8");
        if (path == "/frame.jpg" || path == "/video.mjpg")
            return answerViewer(connection, path == "/video.mjpg");
        return answerWithAsset(path == "/" ? "/index.html" : path);
    }

    static HttpAnswer answerWithAsset(std::string_view path)
    {
        for (const auto &[ending, type] : {std::pair(".html", "text/html; charset=utf-8"),
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"}}) {
            if (path.ends_with(ending) && !assetNamed(path.substr(1)).empty())
                return HttpAnswer::of(MHD_HTTP_OK, assetNamed(path.substr(1)), type);
        }
        return HttpAnswer::of(MHD_HTTP_NOT_FOUND, "There is no such page.\n");
    }

    HttpAnswer answerApi(MHD_Connection *connection, const char *method, std::string_view path,
                         const std::string &body)
    {
        if (body.size() > kLargestBody)
            return answerWithJson(Reply::refusal(413, {"The body is larger than 1 MiB."}));
        ApiCall call = {method, {}, argumentsIn(connection), body};
        std::ranges::transform(words(path.substr(std::strlen("/api")), "/"),
                               std::back_inserter(call.path), unescaped);
        const ApiAnswer given = answerApiCall(call, store_, requests_);
        if (!given.file.empty())
            return HttpAnswer::ofFile(given.file, given.fileType, headerIn(connection, "Range"));
        HttpAnswer answer = answerWithJson(given.reply);
        if (!given.allowed.empty())
            answer.headers["Allow"] = given.allowed;
        return answer;
    }

    HttpAnswer answerViewer(MHD_Connection *connection, bool streams)
    {
        Options arguments = argumentsIn(connection);
        auto viewer = std::make_unique<Viewer>(
            store_, arguments["flow"], arguments["size"] == "full",
            connections_.admitViewer(socketOf(connection)), closing_.get_token());
        if (!viewer->preview())
            return HttpAnswer::of(MHD_HTTP_NOT_FOUND, "There is no such flow. Add ?flow=NAME.\n");
        if (viewer->isOneTooMany())
            return HttpAnswer::of(MHD_HTTP_SERVICE_UNAVAILABLE, "There are too many viewers.\n");
        if (streams)
            return HttpAnswer::ofStream(std::move(viewer));
        const PreviewTap::Picture picture = viewer->nextPicture();
        return picture ? HttpAnswer::of(MHD_HTTP_OK, *picture, "image/jpeg")
                       : HttpAnswer::of(MHD_HTTP_SERVICE_UNAVAILABLE, "The flow gives no video.\n");
    }

    const std::string token_;
    const StatusStore &store_;
    RequestQueue &requests_;
    std::stop_source closing_;
    ConnectionList connections_;
    UniqueFd listener_;
    Handle<MHD_Daemon, MHD_stop_daemon> daemon_;
};

Server::Server(const ListenAddress &address, const std::string &tokenFile, const StatusStore &store,
               RequestQueue &requests)
{
    std::string token = readToken(tokenFile);
    if (token.empty() && !address.isLoopback())
        throw Error(ErrorKind::Settings,
                    "--http {} would show the video to the network, so it needs a token. Set "
                    "NNPIPE_HTTP_TOKEN, or give --http-token-file.",
                    address.text());
    takesWrites_ = !token.empty();
    ListenAddress bound = address;
    daemon_ = std::make_unique<Daemon>(listenOn(bound), std::move(token), store, requests);
    url_ = fmt::format("http://{}/", bound.text());
}

Server::~Server() = default;

} // namespace nnpipe::app

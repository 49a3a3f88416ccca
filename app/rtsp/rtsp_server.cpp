#include "app/rtsp/rtsp_server.h"

#include <map>
#include <mutex>

#include <sys/socket.h>

#include "base/error.h"

namespace nnpipe::app {

namespace {

constexpr const char *kViewerRole = "viewer";
/* A client's thread waits for the first frame of its stream, and holds up those that share it. */
constexpr int kMostClientThreads = 8;

void requirePassword(GstRTSPServer *server, const RtspAddress &address)
{
    const GObjectPtr<GstRTSPAuth> auth(gst_rtsp_auth_new());
    const Handle<GstRTSPToken, gst_rtsp_token_unref> token(
        gst_rtsp_token_new(GST_RTSP_TOKEN_MEDIA_FACTORY_ROLE, G_TYPE_STRING, kViewerRole, nullptr));
    gst_rtsp_auth_set_supported_methods(auth.get(), GST_RTSP_AUTH_DIGEST);
    gst_rtsp_auth_add_digest(auth.get(), address.user.c_str(), address.password.c_str(),
                             token.get());
    gst_rtsp_server_set_auth(server, auth.get());
}

bool isWatching(GstRTSPClient *client, const std::string &path)
{
    bool watches = false;
    GList *sessions = gst_rtsp_client_session_filter(client, nullptr, nullptr);
    for (const GList *item = sessions; item; item = item->next) {
        int matched = 0;
        watches |=
            gst_rtsp_session_get_media(GST_RTSP_SESSION(item->data), path.c_str(), &matched) &&
            matched == std::ssize(path);
    }
    g_list_free_full(sessions, g_object_unref);
    return watches;
}

} // namespace

std::shared_ptr<RtspServer> RtspServer::at(const RtspAddress &address, MainLoop &loop)
{
    static std::mutex mutex;
    static std::map<std::vector<std::string>, std::weak_ptr<RtspServer>> servers;
    const std::lock_guard lock(mutex);
    std::erase_if(servers, [](const auto &entry) { return entry.second.expired(); });
    std::weak_ptr<RtspServer> &known =
        servers[{address.host, std::to_string(address.port), address.user, address.password}];
    std::shared_ptr<RtspServer> server = known.lock();
    if (!server)
        known = server = std::make_shared<RtspServer>(address, loop);
    return server;
}

RtspServer::RtspServer(const RtspAddress &address, MainLoop &loop) : server_(gst_rtsp_server_new())
{
    gst_rtsp_server_set_address(server_.get(), address.host.c_str());
    gst_rtsp_server_set_service(server_.get(), std::to_string(address.port).c_str());
    gst_rtsp_server_set_backlog(server_.get(), SOMAXCONN);
    gst_rtsp_thread_pool_set_max_threads(
        GObjectPtr<GstRTSPThreadPool>(gst_rtsp_server_get_thread_pool(server_.get())).get(),
        kMostClientThreads);
    if (!address.password.empty())
        requirePassword(server_.get(), address);

    GError *failure = nullptr;
    listener_.reset(gst_rtsp_server_create_source(server_.get(), nullptr, &failure));
    if (const Handle<GError, g_error_free> error{failure}; !listener_)
        throw Error(ErrorKind::Output,
                    "It cannot listen on port {} of {}: {}. Give it another port or address.",
                    address.port, address.host, error ? error->message : "no reason given");
    g_source_attach(listener_.get(), loop.context());

    /* Without this, a client that vanishes with its network would keep the encoder running. */
    expiry_.reset(gst_rtsp_session_pool_create_watch(
        GObjectPtr<GstRTSPSessionPool>(gst_rtsp_server_get_session_pool(server_.get())).get()));
    const GstRTSPSessionPoolFunc expire = [](GstRTSPSessionPool *pool, gpointer) -> gboolean {
        gst_rtsp_session_pool_cleanup(pool);
        return G_SOURCE_CONTINUE;
    };
    g_source_set_callback(expiry_.get(), G_SOURCE_FUNC(expire), nullptr, nullptr);
    g_source_attach(expiry_.get(), loop.context());
}

RtspServer::~RtspServer()
{
    listener_.reset();
    gst_rtsp_server_client_filter(
        server_.get(),
        [](GstRTSPServer *, GstRTSPClient *, gpointer) { return GST_RTSP_FILTER_REMOVE; }, nullptr);
}

void RtspServer::mount(const std::string &path, GstRTSPMediaFactory *factory)
{
    gst_rtsp_media_factory_add_role(factory, kViewerRole, GST_RTSP_PERM_MEDIA_FACTORY_ACCESS,
                                    G_TYPE_BOOLEAN, TRUE, GST_RTSP_PERM_MEDIA_FACTORY_CONSTRUCT,
                                    G_TYPE_BOOLEAN, TRUE, nullptr);
    gst_rtsp_mount_points_add_factory(
        GObjectPtr<GstRTSPMountPoints>(gst_rtsp_server_get_mount_points(server_.get())).get(),
        path.c_str(), GST_RTSP_MEDIA_FACTORY(g_object_ref(factory)));
}

void RtspServer::unmount(const std::string &path)
{
    gst_rtsp_mount_points_remove_factory(
        GObjectPtr<GstRTSPMountPoints>(gst_rtsp_server_get_mount_points(server_.get())).get(),
        path.c_str());
    const auto judge = [](GstRTSPServer *, GstRTSPClient *client, gpointer data) {
        return isWatching(client, *static_cast<const std::string *>(data)) ? GST_RTSP_FILTER_REMOVE
                                                                           : GST_RTSP_FILTER_KEEP;
    };
    gst_rtsp_server_client_filter(server_.get(), judge, const_cast<std::string *>(&path));
}

} // namespace nnpipe::app

#pragma once

#include <gst/rtsp-server/rtsp-server.h>

#include "app/config/rtsp_address.h"
#include "app/runtime/main_loop.h"
#include "base/handle.h"

namespace nnpipe::app {

template <typename Object>
using GObjectPtr = Handle<Object, g_object_unref>;

/* Listens on one port. The main loop accepts clients, and other threads serve them. It is
 * thread-safe. */
class RtspServer
{
public:
    /* The one that listens there already, or a new one. Throws if it cannot listen. */
    static std::shared_ptr<RtspServer> at(const RtspAddress &address, MainLoop &loop);

    RtspServer(const RtspAddress &address, MainLoop &loop);
    ~RtspServer();

    void mount(const std::string &path, GstRTSPMediaFactory *factory);
    /* It also disconnects the clients that watch it. */
    void unmount(const std::string &path);

private:
    GObjectPtr<GstRTSPServer> server_;
    SourcePtr listener_;
    SourcePtr expiry_;
};

} // namespace nnpipe::app

#pragma once

#include "app/config/app_config.h"
#include "app/plan/element_list.h"
#include "app/runtime/frame.h"
#include "app/runtime/main_loop.h"

namespace nnpipe::app {

/*
 * Serves one output's video at its rtsp:// address. All clients share one encoder, which exists
 * only while there are any. Streams on one port share a server.
 */
class RtspStream
{
public:
    /* Throws if this build cannot serve RTSP. */
    static void requireSupport();

    /* `encoding` leads from raw video to H.264. Throws if it cannot listen. */
    RtspStream(const RtspAddress &address, const ElementList &encoding, MainLoop &loop);
    /* Disconnects its clients. */
    ~RtspStream();

    /* It waits for no client. Throws if the encoder fails. */
    void offer(const Frame &frame);

private:
    struct Mount;

    std::unique_ptr<Mount> mount_;
};

} // namespace nnpipe::app

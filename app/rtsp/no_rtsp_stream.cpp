/* For a build without gst-rtsp-server. */

#include "app/rtsp/rtsp_stream.h"

namespace nnpipe::app {

struct RtspStream::Mount {
};

void RtspStream::requireSupport()
{
    throw Error(ErrorKind::Settings, "this build cannot serve RTSP. Run scripts/build, or install "
                                     "gst-rtsp-server and build with -Drtsp=enabled.");
}

RtspStream::RtspStream(const RtspAddress &, const ElementList &, MainLoop &)
{
    requireSupport();
}

RtspStream::~RtspStream() = default;

void RtspStream::offer(const Frame &) {}

} // namespace nnpipe::app

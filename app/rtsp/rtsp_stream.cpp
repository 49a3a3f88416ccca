#include "app/rtsp/rtsp_stream.h"

#include "app/rtsp/rtsp_server.h"
#include "app/rtsp/shared_encoder.h"
#include "app/runtime/element_maker.h"

namespace nnpipe::app {

namespace {

using SharedClients = std::shared_ptr<RtspClients>;

void addClient(GstRTSPMediaFactory *, GstRTSPMedia *media, gpointer clients) noexcept
try {
    const ObjectPtr<GstElement> bin(gst_rtsp_media_get_element(media));
    (*static_cast<SharedClients *>(clients))
        ->add(ObjectPtr<GstElement>(gst_bin_get_by_name(GST_BIN(bin.get()), "frames")).get());
} catch (const std::bad_alloc &) {
    return;
}

} // namespace

struct RtspStream::Mount {
    std::string path;
    ElementList encoding;
    std::shared_ptr<RtspServer> server;
    SharedClients clients = std::make_shared<RtspClients>();
    /* This belongs to the thread that offers frames. */
    std::unique_ptr<SharedEncoder> encoder;
};

void RtspStream::requireSupport()
{
    makeElement({"rtph264pay"});
}

/*
 * Each client has a payloader of its own. The library can share one, but a client that comes as the
 * last one leaves is then refused or gets no video, and one that stalls holds up those on UDP.
 */
RtspStream::RtspStream(const RtspAddress &address, const ElementList &encoding, MainLoop &loop)
    : mount_(new Mount{address.path, encoding, RtspServer::at(address, loop)})
{
    const GObjectPtr<GstRTSPMediaFactory> factory(gst_rtsp_media_factory_new());
    gst_rtsp_media_factory_set_launch(factory.get(),
                                      "( appsrc name=frames is-live=true format=time ! "
                                      "rtph264pay name=pay0 )");
    gst_rtsp_media_factory_set_protocols(
        factory.get(),
        static_cast<GstRTSPLowerTrans>(GST_RTSP_LOWER_TRANS_UDP | GST_RTSP_LOWER_TRANS_TCP));
    g_signal_connect_data(
        factory.get(), "media-configure", G_CALLBACK(addClient), new SharedClients(mount_->clients),
        [](gpointer clients, GClosure *) { delete static_cast<SharedClients *>(clients); },
        GConnectFlags());
    mount_->server->mount(address.path, factory.get());
}

RtspStream::~RtspStream()
{
    mount_->server->unmount(mount_->path);
}

void RtspStream::offer(const Frame &frame)
{
    std::unique_ptr<SharedEncoder> &encoder = mount_->encoder;
    if (mount_->clients->isEmpty())
        return encoder.reset();
    if (!encoder)
        encoder = std::make_unique<SharedEncoder>(mount_->encoding, *mount_->clients);
    if (mount_->clients->takeKeyframeRequest())
        encoder->requestKeyframe();
    encoder->encode(frame);
}

} // namespace nnpipe::app

#include "app/rtsp/rtsp_stream.h"

#include <gst/app/app.h>

#include "app/rtsp/rtsp_server.h"
#include "app/runtime/element_maker.h"

/* Makes the encoder's pipeline for the first client. Each later one gets the same. */
struct NnRtspFactory {
    GstRTSPMediaFactory parent;
    nnpipe::app::ElementList *elements;
    /* The appsrc of the pipeline that exists. */
    GWeakRef source;
};

struct NnRtspFactoryClass {
    GstRTSPMediaFactoryClass parent;
};

G_DEFINE_TYPE(NnRtspFactory, nn_rtsp_factory, GST_TYPE_RTSP_MEDIA_FACTORY)

namespace nnpipe::app {

namespace {

NnRtspFactory &rtspFactoryOf(gpointer object)
{
    return *static_cast<NnRtspFactory *>(object);
}

GstElement *makeEncodingBin(GstRTSPMediaFactory *factory, const GstRTSPUrl *) noexcept
try {
    ElementList elements = {{"appsrc",
                             {{"is-live", "true"},
                              {"format", "time"},
                              {"do-timestamp", "true"},
                              {"max-bytes", "0"},
                              {"max-buffers", "2"},
                              {"leaky-type", "downstream"}}}};
    elements += *rtspFactoryOf(factory).elements;
    ObjectPtr<GstElement> bin(gst_bin_new(nullptr));
    GstElement *first = nullptr;
    GstElement *last = nullptr;
    for (const ElementSpec &node : elements) {
        const ObjectPtr<GstElement> next = makeElement(node);
        gst_bin_add(GST_BIN(bin.get()), next.get());
        if (last)
            linkElements(last, next.get());
        last = next.get();
        first = first ? first : last;
    }
    g_weak_ref_set(&rtspFactoryOf(factory).source, first);
    return bin.release();
} catch (const std::exception &) {
    return nullptr;
}

} // namespace

struct RtspStream::Mount {
    std::string path;
    std::shared_ptr<RtspServer> server;
    GObjectPtr<GstRTSPMediaFactory> factory;
};

void RtspStream::requireSupport() {}

RtspStream::RtspStream(const RtspAddress &address, const ElementList &elements, MainLoop &loop)
    : mount_(new Mount{address.path, RtspServer::at(address, loop),
                       GObjectPtr<GstRTSPMediaFactory>(GST_RTSP_MEDIA_FACTORY(
                           g_object_new(nn_rtsp_factory_get_type(), nullptr)))})
{
    GstRTSPMediaFactory *factory = mount_->factory.get();
    *rtspFactoryOf(factory).elements = elements;
    gst_rtsp_media_factory_set_shared(factory, TRUE);
    /*
     * The library drops a TCP client that falls behind another. But one that stalls would hold up
     * those on UDP, so there are none. Players change over to TCP by themselves.
     */
    gst_rtsp_media_factory_set_protocols(factory, GST_RTSP_LOWER_TRANS_TCP);
    mount_->server->mount(address.path, factory);
}

RtspStream::~RtspStream()
{
    mount_->server->unmount(mount_->path);
}

void RtspStream::offer(Frame frame)
{
    const ObjectPtr<GstAppSrc> source(
        static_cast<GstAppSrc *>(g_weak_ref_get(&rtspFactoryOf(mount_->factory.get()).source)));
    if (!source || !ObjectPtr<GstClock>(gst_element_get_clock(GST_ELEMENT(source.get()))))
        return;
    /* The appsrc stamps it by its own pipeline's running time. */
    frame.buffer = makeWritable(std::move(frame.buffer));
    GST_BUFFER_PTS(frame.buffer.get()) = GST_CLOCK_TIME_NONE;
    const MiniObjectPtr<GstSample> sample(
        gst_sample_new(frame.buffer.get(), frame.caps.get(), nullptr, nullptr));
    gst_app_src_push_sample(source.get(), sample.get());
}

} // namespace nnpipe::app

static void nn_rtsp_factory_init(NnRtspFactory *self)
{
    self->elements = new (std::nothrow) nnpipe::app::ElementList;
    g_weak_ref_init(&self->source, nullptr);
}

static void nn_rtsp_factory_class_init(NnRtspFactoryClass *klass)
{
    klass->parent.create_element = nnpipe::app::makeEncodingBin;
    /* The usual key has the port and the query that a client names, which would each get an
     * encoder. */
    klass->parent.gen_key = [](GstRTSPMediaFactory *, const GstRTSPUrl *) {
        return g_strdup("all");
    };
    G_OBJECT_CLASS(klass)->finalize = [](GObject *object) {
        NnRtspFactory &self = nnpipe::app::rtspFactoryOf(object);
        delete self.elements;
        g_weak_ref_clear(&self.source);
        G_OBJECT_CLASS(nn_rtsp_factory_parent_class)->finalize(object);
    };
}

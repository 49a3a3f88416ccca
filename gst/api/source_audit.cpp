/* Lets the Python package examine its source as the app does. These are not public. */

#include "gst/source/source_audit.h"

#include <new>

#include "gst/common/bin_elements.h"

namespace {

/*
 * A decodebin gives a new pad when the video's stream changes, as between joined files. The parser
 * of a launch line links only the first.
 */
void relinkAfterChanges(GstElement *decodebin)
{
    void (*const relink)(GstElement *, GstPad *, gpointer) = [](GstElement *, GstPad *pad,
                                                                gpointer peer) noexcept {
        if (!gst_pad_is_linked(GST_PAD(peer)))
            gst_pad_link(pad, GST_PAD(peer));
    };
    static const GCallback kRelink = G_CALLBACK(relink);
    void (*const notePeer)(GstElement *, gpointer) = [](GstElement *element, gpointer) noexcept {
        const auto note = [](GstElement *owner, GstPad *pad, gpointer) noexcept -> gboolean {
            const nnpipe::ObjectPtr<GstPad> peer(gst_pad_get_peer(pad));
            if (peer && nnpipe::markOnce(peer.get(), "nnpipe-relinked"))
                g_signal_connect_object(owner, "pad-added", kRelink, peer.get(), GConnectFlags());
            return TRUE;
        };
        gst_element_foreach_src_pad(element, note, nullptr);
    };
    g_signal_connect(decodebin, "no-more-pads", G_CALLBACK(notePeer), nullptr);
}

} // namespace

extern "C" {

/* The audit lasts as long as the pipeline, which must not have started. */
[[gnu::visibility("default")]] void nnpipe_private_audit_source(GstElement *pipeline) noexcept
{
    g_object_set_data_full(G_OBJECT(pipeline), nnpipe::SourceAudit::kKey,
                           new (std::nothrow) nnpipe::SourceAudit(pipeline), [](gpointer audit) {
                               delete static_cast<nnpipe::SourceAudit *>(audit);
                           });
    nnpipe::forEachElement(pipeline, [](GstElement *one) {
        if (nnpipe::isMadeBy(one, "uridecodebin"))
            relinkAfterChanges(one);
    });
}

[[gnu::visibility("default")]] gboolean nnpipe_private_has_element(GstElement *pipeline,
                                                                   const char *factory) noexcept
{
    bool found = false;
    nnpipe::forEachElement(pipeline,
                           [&](GstElement *one) { found |= nnpipe::isMadeBy(one, factory); });
    return found;
}

/* False while it or a later element is busy with a frame or an event, and after the end. */
[[gnu::visibility("default")]] gboolean nnpipe_private_waits_for_input(GstElement *element) noexcept
{
    const nnpipe::ObjectPtr<GstPad> sink(gst_element_get_static_pad(element, "sink"));
    if (!GST_PAD_STREAM_TRYLOCK(sink.get()))
        return FALSE;
    const bool ended = GST_PAD_IS_EOS(sink.get());
    GST_PAD_STREAM_UNLOCK(sink.get());
    return !ended;
}

/* What follows the file's name in an error, for g_free(). Null if the file was whole. */
[[gnu::visibility("default")]] char *nnpipe_private_find_source_loss(GstElement *pipeline) noexcept
{
    auto *audit = static_cast<nnpipe::SourceAudit *>(
        g_object_get_data(G_OBJECT(pipeline), nnpipe::SourceAudit::kKey));
    const std::optional<nnpipe::FrameCounter::Loss> loss = audit ? audit->findLoss() : std::nullopt;
    return loss ? g_strjoin(" ", loss->describe().c_str(), loss->remedy(), nullptr) : nullptr;
}
}

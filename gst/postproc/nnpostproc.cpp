/*
 * nnpostproc decodes the outputs that nninfer attached to each frame, publishes the results and
 * draws them. It works in place, unless the sink needs another format or size.
 *
 *   gst-launch-1.0 v4l2src ! nnpreproc ! nninfer model=yolox_nano.onnx ! nnpostproc ! kmssink
 */

#include <gst/base/gstbasetransform.h>

#include "gst/common/bin_elements.h"
#include "gst/elements.h"
#include "gst/meta/region_watch.h"
#include "gst/postproc/output_caps.h"
#include "gst/postproc/postproc_core.h"
#include "gst/source/source_file_check.h"

/* Not a GstVideoFilter, which would map every frame for writing and drop late ones unpublished. */
struct GstNnPostproc {
    GstBaseTransform parent;
    nnpipe::PostprocCore *core;
};

struct GstNnPostprocClass {
    GstBaseTransformClass parent;
};

G_DEFINE_TYPE(GstNnPostproc, gst_nn_postproc, GST_TYPE_BASE_TRANSFORM)

namespace nnpipe::postproc {
namespace {

PostprocCore &coreOf(gpointer self)
{
    return *static_cast<GstNnPostproc *>(self)->core;
}

GstBaseTransformClass &parent()
{
    return *GST_BASE_TRANSFORM_CLASS(gst_nn_postproc_parent_class);
}

template <typename Function>
GstFlowReturn runGuarded(gpointer self, Function &&function)
{
    return coreOf(self).guardFlow([&] {
        function(coreOf(self));
        return GST_FLOW_OK;
    });
}

/*
 * A cover or a thumbnail is a frame that no model has examined, and a muxer would store it. Tags
 * come before the first frame shows whether a description asks for `blur`, so it always goes.
 */
GstPadProbeReturn dropCoverPictures(GstPad *, GstPadProbeInfo *probe, gpointer) noexcept
{
    GstEvent *event = GST_PAD_PROBE_INFO_EVENT(probe);
    if (GST_EVENT_TYPE(event) != GST_EVENT_TAG)
        return GST_PAD_PROBE_OK;
    GstTagList *given = nullptr;
    gst_event_parse_tag(event, &given);
    GstTagList *kept = gst_tag_list_copy(given);
    for (const char *tag : {GST_TAG_IMAGE, GST_TAG_PREVIEW_IMAGE, GST_TAG_ATTACHMENT})
        gst_tag_list_remove_tag(kept, tag);
    gst_event_unref(event);
    GST_PAD_PROBE_INFO_DATA(probe) = gst_event_new_tag(kept);
    return GST_PAD_PROBE_OK;
}

GstStateChangeReturn changeState(GstElement *self, GstStateChange change)
{
    /* Deactivating the pads waits for the streaming thread, which may be waiting for the file. */
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY)
        coreOf(self).send(Step::Command::Interrupt);
    if (change == GST_STATE_CHANGE_NULL_TO_READY && !coreOf(self).guard(false, [&] {
            SourceFileCheck::prepare(self);
            watchRegions(self);
            return true;
        }))
        return GST_STATE_CHANGE_FAILURE;
    return GST_ELEMENT_CLASS(&parent())->change_state(self, change);
}

GstCaps *transformCaps(GstBaseTransform *self, GstPadDirection direction, GstCaps *caps,
                       GstCaps *filter)
{
    const CapsPtr possible(
        gst_pad_get_pad_template_caps(direction == GST_PAD_SINK ? self->srcpad : self->sinkpad));
    const CapsPtr others = direction == GST_PAD_SINK ? outputsFor(caps) : inputsFor(caps);
    const CapsPtr result(
        gst_caps_intersect_full(others.get(), possible.get(), GST_CAPS_INTERSECT_FIRST));
    if (direction == GST_PAD_SRC)
        return offerUpstream(result.get(), filter).release();
    return filter ? gst_caps_intersect_full(filter, result.get(), GST_CAPS_INTERSECT_FIRST)
                  : gst_caps_ref(result.get());
}

GstCaps *fixateCaps(GstBaseTransform *self, GstPadDirection, GstCaps *caps, GstCaps *offered)
{
    CapsPtr chosen = chooseNearest(caps, CapsPtr(offered).get());
    if (gst_caps_is_empty(chosen.get()))
        return chosen.release();
    CapsPtr marked = withOverlayFeature(chosen.get());
    return (asksForOverlay(self->srcpad, marked.get()) ? marked : chosen).release();
}

gboolean setCaps(GstBaseTransform *self, GstCaps *input, GstCaps *output)
{
    if (!coreOf(self).guard(false, [&] { return coreOf(self).setCaps(input, output); }))
        return FALSE;
    gst_base_transform_set_in_place(self, !coreOf(self).converts());
    return TRUE;
}

gboolean transformSize(GstBaseTransform *, GstPadDirection, GstCaps *, gsize, GstCaps *other,
                       gsize *otherSize)
{
    GstVideoInfo info;
    if (!readVideoInfo(other, info))
        return FALSE;
    *otherSize = info.size;
    return TRUE;
}

/* Whether the frames go, through nothing but queues, to a fakesink that shows them to nobody. */
bool isDiscardedAfter(GstElement *element)
{
    const ObjectPtr<GstPad> source(gst_element_get_static_pad(element, "src"));
    const ObjectPtr<GstPad> peer(gst_pad_get_peer(source.get()));
    const ObjectPtr<GstElement> next(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
    if (next && isMadeBy(next.get(), "queue"))
        return isDiscardedAfter(next.get());
    gboolean handsOver = TRUE;
    gboolean dumps = TRUE;
    if (next && isMadeBy(next.get(), "fakesink"))
        g_object_get(next.get(), "signal-handoffs", &handsOver, "dump", &dumps, nullptr);
    return !handsOver && !dumps;
}

/* In place, upstream gets downstream's answer. When converting, any layout can be read. */
gboolean proposeAllocation(GstBaseTransform *self, GstQuery *downstream, GstQuery *query)
{
    const bool reduces = coreOf(self).reducesDepth();
    /* fakesink offers nothing, and a hardware decoder would then copy each frame to pack it. */
    const bool discarded = isDiscardedAfter(GST_ELEMENT(self));
    if (!reduces && !parent().propose_allocation(self, downstream, query) && !discarded)
        return FALSE;
    if (!reduces && !downstream)
        coreOf(self).noteAllocation(query);
    if (reduces || downstream || discarded)
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return TRUE;
}

/* Only called when converting. */
gboolean decideAllocation(GstBaseTransform *self, GstQuery *query)
{
    GstCaps *caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    GstVideoInfo info;
    if (!caps || !gst_video_info_from_caps(&info, caps))
        return FALSE;
    coreOf(self).noteAllocation(query);
    if (gst_query_get_n_allocation_pools(query) == 0)
        gst_query_add_allocation_pool(query, nullptr, 0, 0, 0);

    GstBufferPool *offered = nullptr;
    guint size = 0;
    guint least = 0;
    guint most = 0;
    gst_query_parse_nth_allocation_pool(query, 0, &offered, &size, &least, &most);
    const ObjectPtr<GstBufferPool> pool(offered ? offered : gst_video_buffer_pool_new());
    size = std::max<guint>(size, info.size);

    GstStructure *config = gst_buffer_pool_get_config(pool.get());
    gst_buffer_pool_config_set_params(config, caps, size, least, most);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_set_config(pool.get(), config);
    gst_query_set_nth_allocation_pool(query, 0, pool.get(), size, least, most);
    return parent().decide_allocation(self, query);
}

GstFlowReturn submitInput(GstBaseTransform *self, gboolean discontinuous, GstBuffer *buffer)
{
    BufferPtr frame(buffer);
    const GstFlowReturn result = runGuarded(self, [&](PostprocCore &core) { core.accept(frame); });
    if (result != GST_FLOW_OK)
        return result;
    return parent().submit_input_buffer(self, discontinuous, frame.release());
}

GstFlowReturn transformInPlace(GstBaseTransform *self, GstBuffer *frame)
{
    return runGuarded(self, [&](PostprocCore &core) { core.drawInPlace(frame); });
}

GstFlowReturn transform(GstBaseTransform *self, GstBuffer *input, GstBuffer *output)
{
    return runGuarded(self, [&](PostprocCore &core) { core.convertAndDraw(input, output); });
}

gboolean transformMeta(GstBaseTransform *self, GstBuffer *output, GstMeta *meta, GstBuffer *input)
{
    return !coreOf(self).converts() || coreOf(self).carryMeta(output, meta, input);
}

template <Step::Command Action>
void addAction(GstElementClass *element, const char *name)
{
    void (*handler)(GstElement *) = [](GstElement *self) {
        coreOf(self).guard(false, [&] {
            coreOf(self).send(Action);
            return true;
        });
    };
    g_signal_new_class_handler(name, G_TYPE_FROM_CLASS(element),
                               static_cast<GSignalFlags>(G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION),
                               G_CALLBACK(handler), nullptr, nullptr, nullptr, G_TYPE_NONE, 0);
}

} // namespace
} // namespace nnpipe::postproc

void nnpipe::publishAnswers(GstElement *element, const FrameResults &answers)
{
    PostprocCore &core = postproc::coreOf(element);
    core.guard(false, [&] {
        core.publishAnswers(answers);
        return true;
    });
}

static void gst_nn_postproc_class_init(GstNnPostprocClass *klass)
{
    GstElementClass *element = GST_ELEMENT_CLASS(klass);
    nnpipe::TransformCore::install<GstNnPostproc>(klass->parent, nnpipe::Section::Postprocess);
    nnpipe::addPadTemplates(
        element, NNPIPE_ANY_INPUT_CAPS,
        GST_VIDEO_CAPS_MAKE("{ " NNPIPE_FORMATS ", RGB16, BGR16 }") "; " NNPIPE_DEVICE_OUTPUT_CAPS);
    gst_element_class_set_static_metadata(
        element, "Neural network post-processor", "Filter/Analyzer/Video",
        "Decodes, publishes and draws the outputs of nninfer", "The gst-nnpipe authors");
    element->change_state = nnpipe::postproc::changeState;
    nnpipe::postproc::addAction<nnpipe::Step::Command::ReopenResults>(element, "reopen-results");
    nnpipe::postproc::addAction<nnpipe::Step::Command::ResetCounts>(element, "reset-counts");

    GstBaseTransformClass &transform = klass->parent;
    transform.transform_caps = nnpipe::postproc::transformCaps;
    transform.fixate_caps = nnpipe::postproc::fixateCaps;
    transform.set_caps = nnpipe::postproc::setCaps;
    transform.transform_size = nnpipe::postproc::transformSize;
    transform.propose_allocation = nnpipe::postproc::proposeAllocation;
    transform.decide_allocation = nnpipe::postproc::decideAllocation;
    transform.submit_input_buffer = nnpipe::postproc::submitInput;
    transform.transform_ip = nnpipe::postproc::transformInPlace;
    transform.transform = nnpipe::postproc::transform;
    transform.transform_meta = nnpipe::postproc::transformMeta;
}

static void gst_nn_postproc_init(GstNnPostproc *self)
{
    self->core = new nnpipe::PostprocCore(&self->parent);
    gst_pad_add_probe(self->parent.sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      nnpipe::postproc::dropCoverPictures, nullptr, nullptr);
}

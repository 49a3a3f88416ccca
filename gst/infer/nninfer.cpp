/*
 * nninfer runs a model on the input that nnpreproc attached to each frame. It works like a short
 * queue: frames leave in order, on a thread of its own, and live ones do not wait long.
 *
 *   gst-launch-1.0 v4l2src ! nnpreproc ! nninfer model=yolox_nano.onnx ! nnpostproc ! kmssink
 */

#include "gst/common/memory_caps.h"
#include "gst/elements.h"
#include "gst/infer/infer_core.h"

struct GstNnInfer {
    GstElement parent;
    nnpipe::InferCore *core;
};

struct GstNnInferClass {
    GstElementClass parent;
};

G_DEFINE_TYPE(GstNnInfer, gst_nn_infer, GST_TYPE_ELEMENT)

namespace nnpipe::infer {
namespace {

InferCore &coreOf(gpointer self)
{
    return *static_cast<GstNnInfer *>(self)->core;
}

GstStateChangeReturn changeState(GstElement *self, GstStateChange change)
{
    InferCore &core = coreOf(self);
    if (change == GST_STATE_CHANGE_NULL_TO_READY &&
        !core.guard(false, [&] { return core.validate(); }))
        return GST_STATE_CHANGE_FAILURE;
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED &&
        !core.guard(false, [&] { return core.load(); }))
        return GST_STATE_CHANGE_FAILURE;

    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(gst_nn_infer_parent_class)->change_state(self, change);
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY || change == GST_STATE_CHANGE_READY_TO_NULL)
        core.unload();
    else if (change == GST_STATE_CHANGE_READY_TO_PAUSED)
        core.announceModel();
    return result;
}

GstFlowReturn chain(GstPad *, GstObject *self, GstBuffer *buffer)
{
    BufferPtr frame(buffer);
    return coreOf(self).guardFlow([&] { return coreOf(self).chain(std::move(frame)); });
}

GstFlowReturn sinkEvent(GstPad *, GstObject *self, GstEvent *event)
{
    return coreOf(self).guard(GST_FLOW_ERROR,
                              [&] { return coreOf(self).sinkEvent(EventPtr(event)); });
}

gboolean sourceEvent(GstPad *, GstObject *self, GstEvent *event)
{
    return coreOf(self).guard(false, [&] { return coreOf(self).sourceEvent(EventPtr(event)); });
}

template <bool (InferCore::*Handler)(GstQuery *)>
gboolean handleQuery(GstPad *, GstObject *self, GstQuery *query)
{
    return coreOf(self).guard(false, [&] { return (coreOf(self).*Handler)(query); });
}

gboolean activateSource(GstPad *, GstObject *self, GstPadMode mode, gboolean active)
{
    return mode == GST_PAD_MODE_PUSH &&
           coreOf(self).guard(false, [&] { return coreOf(self).activateSource(active); });
}

GstPad *addPad(GstElement *self, const char *name)
{
    GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(self, name), name);
    GST_PAD_SET_PROXY_CAPS(pad);
    gst_element_add_pad(self, pad);
    return pad;
}

} // namespace
} // namespace nnpipe::infer

static void gst_nn_infer_class_init(GstNnInferClass *klass)
{
    nnpipe::ElementCore::install<GstNnInfer>(klass, nnpipe::Section::Inference);
    nnpipe::addPadTemplates(&klass->parent, NNPIPE_ANY_INPUT_CAPS, NNPIPE_ANY_INPUT_CAPS);
    gst_element_class_set_static_metadata(
        &klass->parent, "Neural network inference", "Filter/Analyzer/Video",
        "Runs a model on the tensor that nnpreproc made", "The gst-nnpipe authors");
    klass->parent.change_state = nnpipe::infer::changeState;
}

static void gst_nn_infer_init(GstNnInfer *self)
{
    using nnpipe::InferCore;
    GstPad *sink = nnpipe::infer::addPad(&self->parent, "sink");
    GstPad *source = nnpipe::infer::addPad(&self->parent, "src");
    self->core = new InferCore(&self->parent, sink, source);

    gst_pad_set_chain_function(sink, nnpipe::infer::chain);
    gst_pad_set_event_full_function(sink, nnpipe::infer::sinkEvent);
    gst_pad_set_query_function(sink, nnpipe::infer::handleQuery<&InferCore::sinkQuery>);
    gst_pad_set_event_function(source, nnpipe::infer::sourceEvent);
    gst_pad_set_query_function(source, nnpipe::infer::handleQuery<&InferCore::sourceQuery>);
    gst_pad_set_activatemode_function(source, nnpipe::infer::activateSource);
}

/*
 * nnpreproc makes a model's input from each frame, and attaches it to the frame, which it does not
 * change. It learns what the model wants from the nninfer after it.
 *
 *   gst-launch-1.0 v4l2src ! nnpreproc ! nninfer model=yolox_nano.onnx ! nnpostproc ! kmssink
 */

#include <gst/base/gstbasetransform.h>

#include "gst/common/memory_caps.h"
#include "gst/elements.h"
#include "gst/preproc/format_errors.h"
#include "gst/preproc/preproc_core.h"

struct GstNnPreproc {
    GstBaseTransform parent;
    nnpipe::PreprocCore *core;
};

struct GstNnPreprocClass {
    GstBaseTransformClass parent;
};

G_DEFINE_TYPE(GstNnPreproc, gst_nn_preproc, GST_TYPE_BASE_TRANSFORM)

namespace nnpipe::preproc {
namespace {

PreprocCore &coreOf(GstBaseTransform *self)
{
    return *reinterpret_cast<GstNnPreproc *>(self)->core;
}

GstCaps *transformCaps(GstBaseTransform *, GstPadDirection direction, GstCaps *caps,
                       GstCaps *filter)
{
    if (direction == GST_PAD_SRC)
        return offerUpstream(caps, filter).release();
    return filter ? gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST)
                  : gst_caps_ref(caps);
}

gboolean setCaps(GstBaseTransform *self, GstCaps *in, GstCaps *)
{
    return coreOf(self).guard(false, [&] { return coreOf(self).setCaps(in); });
}

GstStateChangeReturn changeState(GstElement *self, GstStateChange change)
{
    if (change == GST_STATE_CHANGE_NULL_TO_READY &&
        !coreOf(GST_BASE_TRANSFORM(self)).guard(false, [&] {
            explainRefusedDecoders(self);
            return true;
        }))
        return GST_STATE_CHANGE_FAILURE;
    return GST_ELEMENT_CLASS(gst_nn_preproc_parent_class)->change_state(self, change);
}

GstFlowReturn transformInPlace(GstBaseTransform *self, GstBuffer *buffer)
{
    return coreOf(self).guardFlow([&] { return coreOf(self).process(buffer); });
}

} // namespace
} // namespace nnpipe::preproc

static void gst_nn_preproc_class_init(GstNnPreprocClass *klass)
{
    nnpipe::TransformCore::install<GstNnPreproc>(klass->parent, nnpipe::Section::Preprocess);
    nnpipe::addPadTemplates(GST_ELEMENT_CLASS(klass), NNPIPE_ANY_INPUT_CAPS, NNPIPE_ANY_INPUT_CAPS);
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(klass), "Neural network pre-processor", "Filter/Analyzer/Video",
        "Makes the input tensor for the nninfer after it", "The gst-nnpipe authors");

    /* Not a GstVideoFilter, which would map the frame for writing and so copy a shared one. */
    GstBaseTransformClass &transform = klass->parent;
    GST_ELEMENT_CLASS(klass)->change_state = nnpipe::preproc::changeState;
    transform.transform_caps = nnpipe::preproc::transformCaps;
    transform.set_caps = nnpipe::preproc::setCaps;
    transform.transform_ip = nnpipe::preproc::transformInPlace;
}

static void gst_nn_preproc_init(GstNnPreproc *self)
{
    self->core = new nnpipe::PreprocCore(&self->parent);
    nnpipe::explainRefusedCaps(self->parent.sinkpad);
}

/*
 * nnpreproc makes a model's input from each frame, and attaches it to the frame, which it does not
 * change. It learns what the model wants from the nninfer after it.
 *
 *   gst-launch-1.0 v4l2src ! nnpreproc ! nninfer model=yolox_nano.onnx ! nnpostproc ! kmssink
 */

#include <gst/base/gstbasetransform.h>

#include "elements.h"
#include "handles.h"
#include "metas.h"
#include "model/input_plan.h"
#include "preproc/preprocessor.h"
#include "queries.h"
#include "transform_core.h"
#include "video_frame.h"

namespace nnpipe {

class PreprocCore final : public TransformCore
{
public:
    explicit PreprocCore(GstBaseTransform *transform)
        : TransformCore(transform, Section::Preprocess)
    {
    }

    bool setCaps(GstCaps *caps) { return gst_video_info_from_caps(&info_, caps); }
    void noteFlush() { epoch_++; }

    GstFlowReturn process(GstBuffer *buffer);

private:
    /* What it takes to feed one model. */
    struct Feed {
        std::shared_ptr<const Model> model;
        InputShape shape;
        Preprocessor preprocessor;
    };

    void start() override { own_ = properties().resolve(name()); }
    void stop() override { feed_.reset(); }

    bool answer(GstQuery *query) override
    {
        Stage *stage = Stage::of(query);
        if (stage)
            stage->lastElement = name();
        return stage != nullptr;
    }

    GstFlowReturn findModel();
    void addStats(GstStructure *stats) const override
    {
        gst_structure_set(stats, "simd", G_TYPE_STRING, kernels::best().target, nullptr);
    }

    /* These belong to the streaming thread. */
    Description own_;
    GstVideoInfo info_ = {};
    std::unique_ptr<Feed> feed_;
    uint64_t epoch_ = 0;
};

GstFlowReturn PreprocCore::process(GstBuffer *buffer)
{
    if (takeRelink() || !feed_) {
        const GstFlowReturn found = findModel();
        if (!feed_)
            return found;
    }

    const auto began = Clock::now();
    auto inference = std::make_shared<Inference>(Inference{feed_->model, feed_->shape});
    inference->input = feed_->model->allocateInput(feed_->shape);
    inference->epoch = epoch_;
    if (GST_BUFFER_PTS_IS_VALID(buffer))
        inference->time = std::chrono::nanoseconds(GST_BUFFER_PTS(buffer));

    Geometry &geometry = inference->geometry;
    {
        const VideoFrame frame(info_, buffer, GST_MAP_READ);
        geometry =
            feed_->preprocessor.run(frame.image(), frame.visible(), *inference->input.storage);
        geometry.frame = frame.frame().size();
        geometry.source.x -= frame.frame().x;
        geometry.source.y -= frame.frame().y;
    }
    InferenceMeta::set(buffer, {inference, Box::of(geometry.frame)});

    const auto work = Clock::now() - began;
    recordFrame(work, work);
    return GST_FLOW_OK;
}

GstFlowReturn PreprocCore::findModel()
{
    const Stage stage = Stage::ask(source());
    if (stage.stopped)
        return GST_FLOW_FLUSHING;
    /* While a branch is being replaced, the link that makes it whole comes with another event. */
    if (!stage.model && (feed_ || !gst_pad_is_linked(source())))
        return GST_FLOW_NOT_LINKED;
    if (!stage.model)
        throw Error(Fault::Pipeline,
                    "{} found {} after it, but wanted an nninfer with a model. Link the elements "
                    "in this order: nnpreproc ! nninfer model=... ! nnpostproc",
                    name(), stage.lastElement.empty() ? "no nninfer" : stage.lastElement);
    if (feed_ && feed_->model == stage.model)
        return GST_FLOW_OK;

    const InputPlan plan =
        planInput(*stage.model, {.preprocess = own_.preprocess, .postprocess = stage.postprocess});
    feed_ = std::make_unique<Feed>(Feed{stage.model, plan.shape, Preprocessor(plan.spec)});
    if (!plan.assumption.empty())
        postInfo(plan.assumption);
    for (const std::string &warning : plan.warnings)
        postWarning(warning);
    return GST_FLOW_OK;
}

} // namespace nnpipe

struct GstNnpipePreproc {
    GstBaseTransform parent;
    nnpipe::PreprocCore *core;
};

struct GstNnpipePreprocClass {
    GstBaseTransformClass parent;
};

G_DEFINE_TYPE(GstNnpipePreproc, gst_nnpipe_preproc, GST_TYPE_BASE_TRANSFORM)

namespace nnpipe {
namespace {

PreprocCore &coreOf(GstBaseTransform *self)
{
    return *reinterpret_cast<GstNnpipePreproc *>(self)->core;
}

GstBaseTransformClass &parent()
{
    return *GST_BASE_TRANSFORM_CLASS(gst_nnpipe_preproc_parent_class);
}

gboolean setCaps(GstBaseTransform *self, GstCaps *in, GstCaps *)
{
    return coreOf(self).setCaps(in);
}

GstFlowReturn transformInPlace(GstBaseTransform *self, GstBuffer *buffer)
{
    return coreOf(self).guardFlow([&] { return coreOf(self).process(buffer); });
}

gboolean sinkEvent(GstBaseTransform *self, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        coreOf(self).noteFlush();
    return parent().sink_event(self, event);
}

} // namespace
} // namespace nnpipe

static void gst_nnpipe_preproc_class_init(GstNnpipePreprocClass *klass)
{
    nnpipe::TransformCore::install<GstNnpipePreproc>(klass->parent, nnpipe::Section::Preprocess);
    nnpipe::addPadTemplates(GST_ELEMENT_CLASS(klass), NNPIPE_VIDEO_CAPS, NNPIPE_VIDEO_CAPS);
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(klass), "Neural network pre-processor", "Filter/Analyzer/Video",
        "Makes the input tensor for the nninfer after it", "The gst-nnpipe authors");

    /* Not a GstVideoFilter, which would map the frame for writing and so copy a shared one. */
    GstBaseTransformClass &transform = klass->parent;
    transform.set_caps = nnpipe::setCaps;
    transform.transform_ip = nnpipe::transformInPlace;
    transform.sink_event = nnpipe::sinkEvent;
}

static void gst_nnpipe_preproc_init(GstNnpipePreproc *self)
{
    self->core = new nnpipe::PreprocCore(&self->parent);
}

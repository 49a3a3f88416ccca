#pragma once

#include "gst/common/element_core.h"
#include "gst/infer/frame_queue.h"
#include "gst/infer/model_loader.h"
#include "gst/infer/output_task.h"
#include "gst/infer/stream_mode.h"

namespace nnpipe {

/*
 * The state and behaviour of nninfer. Upstream's thread submits each frame to the scheduler and
 * queues it here, a scheduler's thread runs the model, and the OutputTask pushes the frame on.
 */
class InferCore final : public ElementCore
{
public:
    /* Names the details of the error for a file whose frames have all left, some with no result. */
    static constexpr const char *kMissingResults = "nnpipe-missing-results";

    InferCore(GstElement *element, GstPad *sink, GstPad *source);
    ~InferCore() override { unload(); }

    /* From NULL to READY. It finds mistakes in the YAML before any device is started. */
    bool validate();
    /* Before the pads are activated, and after they are deactivated. */
    bool load();
    void unload();
    /* Makes an nnpreproc that kept running while this element restarted ask again. */
    void announceModel();

    bool activateSource(bool active);

    GstFlowReturn chain(BufferPtr frame);
    GstFlowReturn sinkEvent(EventPtr event);
    bool sinkQuery(GstQuery *query);
    bool sourceEvent(EventPtr event);
    bool sourceQuery(GstQuery *query);

private:
    ModelSlot &modelSlot() const { return *loader_.modelSlot(); }
    FrameQueue::Item itemFor(BufferPtr frame);
    void submit(FrameQueue::Item &item, std::optional<Clock::duration> longestWait);
    void askIfLive();
    void settleMode(bool liveSource);
    size_t mostQueued() const;
    bool stopFlushing(EventPtr event);
    bool answerAllocation(GstQuery *query);

    void addStats(GstStructure *stats) const override;
    void propertyChanged(std::string_view property) override;

    GstPad *sink_;
    GstPad *source_;
    /* These outlive a run, since queries reach a pad even when that is not active. */
    FrameQueue queue_;
    ModelLoader loader_;
    StreamMode mode_;
    OutputTask output_;
};

} // namespace nnpipe

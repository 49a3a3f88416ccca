#pragma once

#include <atomic>
#include <mutex>

#include "gst/common/element_core.h"
#include "gst/infer/frame_queue.h"
#include "gst/infer/model_loader.h"
#include "schedule/outage_counter.h"

namespace nnpipe {

/*
 * The state and behaviour of nninfer. Three threads use it: upstream's, which queues frames; an
 * scheduler's, which runs the model; and the source pad's task, which pushes the results.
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
    /* The last answer from downstream, which the next call of chain() returns. */
    struct Flow {
        GstFlowReturn result = GST_FLOW_OK;
        /* Answers for frames of an earlier segment no longer count. */
        uint64_t segment = 0;
        /* Whether upstream has been told. */
        bool reported = true;
    };

    ModelSlot &modelSlot() const { return *loader_.modelSlot(); }
    FrameQueue::Item itemFor(BufferPtr frame);
    void askIfLive();
    void settleMode(bool liveSource);
    std::optional<Clock::duration> outageTimeout() const;
    size_t mostQueued() const;
    void beginSegment();
    bool stopFlushing(EventPtr event);
    bool answerAllocation(GstQuery *query);

    static void deliverNext(gpointer self) noexcept;
    GstFlowReturn deliverFrame(FrameQueue::Item &item);
    InferenceRequest resultOf(InferenceJob &job);
    [[noreturn]] void throwFailure(const InferenceJob &job);
    void deliverEvent(EventPtr event);
    void noteFrame(bool lacksResult);
    void awaitLastResult();
    void reportOutages();

    void addStats(GstStructure *stats) const override;
    void propertyChanged(std::string_view property) override;

    GstPad *sink_;
    GstPad *source_;
    /* These outlive a run, since queries reach a pad even when that is not active. */
    FrameQueue queue_;
    ModelLoader loader_;

    std::atomic<uint64_t> skipped_ = 0;
    std::atomic<uint64_t> failedFrames_ = 0;
    std::atomic<bool> liveSource_ = false;
    /* From one frame to the next, or 0 if the caps do not say. */
    std::atomic<StreamTime> period_ = StreamTime();

    /* Guards the members below it. No other lock is taken under it. */
    mutable std::mutex mutex_;
    Setting<Mode> mode_;
    Clock::duration maxLatency_ = {};
    Clock::duration outageTimeout_ = {};
    Flow flow_;
    /* Only for a file in live mode. A camera's frames fail at once, and others wait. */
    OutageCounter outages_;
    uint64_t reportedFrames_ = 0;
};

} // namespace nnpipe

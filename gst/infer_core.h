#pragma once

#include <atomic>
#include <mutex>

#include "element_core.h"
#include "inference_queue.h"

namespace nnpipe {

/*
 * The state and behaviour of nninfer. Three threads use it: upstream's, which queues frames; the
 * queue's, which runs the model; and the source pad's task, which pushes the results.
 */
class InferCore final : public ElementCore
{
public:
    InferCore(GstElement *element, GstPad *sink, GstPad *source);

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

    std::shared_ptr<const Model> model() const;
    void checkRequest(const Inference *request) const;
    void beginSegment();
    bool stopFlushing(EventPtr event);
    bool answerAllocation(GstQuery *query);

    static void deliverNext(gpointer self) noexcept;
    GstFlowReturn deliverFrame(InferenceQueue::Item &item);
    void deliverEvent(EventPtr event);

    void addStats(GstStructure *stats) const override;

    GstPad *sink_;
    GstPad *source_;
    /* It outlives a run, since queries reach a pad even when that is not active. */
    InferenceQueue queue_;

    /* Whether a sink has said that frames reach it too late. */
    std::atomic<bool> late_ = false;
    std::atomic<uint64_t> dropped_ = 0;
    std::atomic<uint64_t> failedFrames_ = 0;
    std::atomic<GstClockTime> frameDuration_ = 0;

    /* Guards the members below it. No other lock is taken, and nothing is called, under it. */
    mutable std::mutex mutex_;
    std::shared_ptr<const Model> model_;
    Flow flow_;
};

} // namespace nnpipe

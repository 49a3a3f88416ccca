#pragma once

#include "app/events/event_asker.h"
#include "app/events/event_recorder.h"
#include "app/runtime/debug_dump.h"
#include "app/runtime/delay_gate.h"
#include "app/runtime/render_pipeline.h"
#include "app/status/preview_tap.h"
#include "app/status/status.h"
#include "zones/point_layouts.h"

namespace nnpipe {
struct StreamState;
}

namespace nnpipe::app {

/* One input's models. It stays up while the input is lost, so results and tracks go on. */
class InferencePipeline
{
public:
    using RenderPipelines = std::vector<std::shared_ptr<RenderPipeline>>;

    /* Results that have not left yet. Those in the spool are safe, and not among the messages. */
    struct Unsent {
        /* nnpostproc has no signal for these, so whoever waits for them asks this often. */
        static constexpr std::chrono::milliseconds kCheckPeriod{50};

        uint64_t lines = 0;
        uint64_t messages = 0;
        uint64_t spooled = 0;
    };

    InferencePipeline(const InferencePlan &plan, std::shared_ptr<InputPipeline> source,
                      Context &context);

    /*
     * Makes this the successor of an inference pipeline that is about to stop, if that has the same
     * source and a flow in common. It has to live until this one has started.
     */
    void takeOverFrom(InferencePipeline &earlier);
    /* Whether it can go on with the counts that the other keeps in memory alone. */
    bool keepsCountsOf(const InferencePipeline &earlier) const;
    /* It takes the source's frames from then on. */
    void start();
    /* It takes no more, and ends its stream after those that it has. */
    void leaveSource();
    /* After that: whether only an absent broker keeps its stream from ending. */
    bool waitsOnlyForBroker() const;
    /* Also stops its render pipelines, and finishes its clips. It may run beside the other methods.
     */
    void stop();

    /* Takes the settings and the weights of a plan with the same signature. True if any are new. */
    bool adjust(const InferencePlan &plan);
    void reopenResults();
    void resetCounts();
    /* For an inference pipeline that is not running, so that it will count from 0. */
    static void resetCountsFiles(const InferencePlan &plan);

    /* They have to be started. Those that it had before get no more frames. */
    void setRenders(const RenderPipelines &renders);
    RenderPipelines renders() const;
    void endRenders();

    /* As it began. */
    const InferencePlan &plan() const { return plan_; }
    const std::shared_ptr<InputPipeline> &source() const { return source_; }
    const Pipeline &pipeline() const { return pipeline_; }
    const std::shared_ptr<PreviewTap> &preview() const { return preview_; }
    const std::shared_ptr<PreviewTap> &fullPreview() const { return fullPreview_; }
    BlurRule blur() const { return adjustedPlan_.blur(); }
    /* Empty unless there is a page that shows them. */
    std::vector<ZoneCounts> zoneCounts() const;
    InferenceTotals totals() const;
    Unsent unsent() const;
    /* Of a job: the frames that it has been given, and has not handed to its render pipelines yet.
     */
    uint64_t framesUnderWay() const;
    /* A job's error came after its last frame, as for a message that was not delivered. */
    bool hasFailedAtEnd() const;
    bool hasResults() const { return withResults_ > 0 || models_.empty(); }
    /* Of a job that has ended or stopped with no error: the frames that outages cost it, once. */
    uint64_t takeFramesWithoutResults();

private:
    /* One model as it runs. */
    struct Running {
        PerElement<ObjectPtr<GstElement>> elements;
        ModelTraits traits;
        std::vector<Property> settings;
        std::shared_ptr<StreamState> state;

        GstElement *at(Section section) const { return elements[section].get(); }
    };

    void addDumps(const FlowConfig &flow);
    void goOnFrom(const InferencePipeline &earlier);
    void takeStreamStates(const InferencePipeline &earlier);
    void showSavedCounts(const KnownDrawings &known);
    void hand(Frame frame);
    void logEvents(const FrameResults &results, bool isOutdated);

    const InferencePlan plan_;
    /* The same with the changes that adjust() has made. */
    InferencePlan adjustedPlan_ = plan_;
    const std::shared_ptr<InputPipeline> source_;
    Context &context_;
    bool resultsCounted_ = false;
    /* During a takeover: the one that this replaces, or the frame source of its successor. */
    InferencePipeline *earlier_ = nullptr;
    std::shared_ptr<FrameSrc> nextFrameSrc_;
    /* The number of its first frame. */
    uint64_t firstFrame_ = 0;
    /* Its elements have let go of their states. */
    std::atomic<bool> stopped_ = false;

    /* The pipeline's threads use what follows, so it outlives the pipeline. */
    std::deque<DebugDump> dumps_;
    const std::shared_ptr<PreviewTap> preview_;
    const std::shared_ptr<PreviewTap> fullPreview_;
    std::unique_ptr<DelayGate> gate_;
    std::unique_ptr<EventAsker> asker_;
    /* Frames that have entered the models, and that have left them. */
    std::atomic<uint64_t> entered_ = 0;
    std::atomic<uint64_t> left_ = 0;
    /* Those that every render pipeline has been given. */
    std::atomic<uint64_t> handed_ = 0;
    std::atomic<uint64_t> withResults_ = 0;
    /* So many more frames may be blurred less than the settings now say. */
    std::atomic<uint64_t> outdatedFrames_ = 0;

    /* Guards the members below it. It is not held while a frame is handed on. */
    mutable std::mutex mutex_;
    /* It changes only while no frames flow, so their thread reads it without the lock. */
    std::shared_ptr<EventRecorder> eventRecorder_;
    bool gaveRecorder_ = false;
    uint64_t unsaved_ = 0;
    /* Frames that were on their way at the stop. */
    uint64_t abandoned_ = 0;
    RenderPipelines renders_;
    std::vector<ZoneCounts> zoneCounts_;
    Size frameSize_;
    BlurRule blur_ = plan_.blur();
    bool ended_ = false;

    std::vector<Running> models_;
    std::shared_ptr<FrameSrc> frameSrc_;
    Pipeline pipeline_;
};

} // namespace nnpipe::app

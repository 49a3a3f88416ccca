#pragma once

#include <atomic>

#include "core/user_code.h"
#include "draw/display_list.h"
#include "gst/common/element_core.h"
#include "gst/common/queries.h"
#include "gst/common/stream_state.h"
#include "gst/meta/metas.h"
#include "gst/postproc/frame_pixels.h"

namespace nnpipe {

/* What the elements before an nnpostproc have said of themselves. Any thread may set these. */
struct UpstreamInfo {
    std::atomic<bool> hasModel = false;
    std::atomic<bool> hasPostproc = false;
    /* Whether that nnpostproc has left its drawing to this one. */
    std::atomic<bool> leavesDrawing = false;
};

/* What the steps of one nnpostproc share from start to stop. It belongs to the streaming thread. */
struct StepContext {
    GstElement *element = nullptr;
    std::string name;
    GstDebugCategory *category = nullptr;
    /* These post a message on the bus. Any thread may call them. */
    MessageCallback warn;
    MessageCallback inform;

    /* The element's own settings, over those of the last frame's model. Decoding updates them. */
    const PostprocessSettings *settings = nullptr;
    const UpstreamInfo &upstream;
    /* What later elements need, and the scalers among them that add borders. */
    DownstreamQuery downstream;
    std::shared_ptr<const BorderingScalers> scalers;
    /* Whether the output has another format or size than the input. */
    bool converts = false;
    /* Whether the sink draws a GstVideoOverlayCompositionMeta. */
    bool sinkTakesOverlay = false;
    /* Set while no frame may be dropped before the element. Any thread may read it. */
    std::atomic<bool> &needsEveryFrame;
    const std::shared_ptr<StreamState> stream;

    /* The layout fills it and the renderer empties it, so its memory serves every frame. */
    DisplayList displayList;
    /* Time that a step has spent on loading something once. The frame's timing leaves it out. */
    Clock::duration setupTime = {};

    /* For the user's script and decoder. */
    std::shared_ptr<CodeContext> code = std::make_shared<CodeContext>();
    /* Whether the script has ever added a detection. */
    bool scriptDetects = false;
    /* The counts and events of the last frame, as JSON. They are kept only for a script. */
    std::string lastCounts;

    bool isLastPostproc() const { return !downstream.answered; }
};

/* One frame on its way through the steps. */
struct StepFrame {
    /* Its metas may be changed. */
    GstBuffer *buffer = nullptr;
    const GstVideoInfo &info;
    FramePixels pixels;

    /* The step that finds the frame's results sets these. */
    bool hasResults = false;
    FrameStamp stamp;
    FrameResults results;
    /* The `area` of this element's own model. */
    std::optional<DrawnArea> area;
    /* Where the results' frame lies in the one that the caps describe. */
    Box place;
    /* The predictions of each source, until they are merged into `results`. */
    std::vector<PredictionFeed> feeds;

    /* The final results, which take the place of `results` once they are on the buffer. */
    std::shared_ptr<const FrameResults> attached;
    /* For drawing: the part of the stored image that shows the picture. */
    Rect visible;
    /* How many frames came before it. */
    uint64_t number = 0;

    /* Where the results' frame lies in the stored image, which a crop meta can make larger. */
    Box placeInImage() const
    {
        const Rect frame = Placement::of(info, buffer).frame;
        return Transform{1, 1, 1.0 * frame.x, 1.0 * frame.y}.apply(place);
    }
};

/*
 * One thing that nnpostproc does with each frame. The list is in step_list.cpp. A step lives from
 * the element's start to its stop, and reports a failure by throwing Error.
 */
class Step
{
public:
    enum class Phase {
        /* On the frame as it arrives. */
        Analyse,
        /* On the frame that leaves, which may have been converted. Its results are `attached`. */
        Draw,
    };
    enum class Command { Interrupt, Resume, ReopenResults, ResetCounts };

    explicit Step(StepContext &context) : context_(context) {}
    virtual ~Step() = default;

    virtual Phase phase() const { return Phase::Analyse; }
    virtual void process(StepFrame &frame) = 0;

    /* The element's own settings have changed while it plays. */
    virtual void configure(const PostprocessSettings &) {}
    /* Sees each serialized event from upstream. */
    virtual void handleEvent(GstEvent *) {}
    /* Called once every step has seen the end of the stream. It throws if the job has failed. */
    virtual void finish() {}

    /* Only these three are called on other threads than the streaming one. */
    virtual void handleAnswers(const FrameResults &) {}
    virtual void handleCommand(Command) {}
    virtual void addStats(GstStructure *) const {}

protected:
    StepContext &context() const { return context_; }
    const PostprocessSettings &settings() const { return *context_.settings; }
    StreamState &stream() const { return *context_.stream; }

private:
    StepContext &context_;
};

using StepList = std::vector<std::unique_ptr<Step>>;

/* The steps in the order in which they run. */
StepList makeSteps(StepContext &context);

} // namespace nnpipe

/* GStreamer's log, for a member of a step. The arguments are not evaluated while the log is off. */
#define NNPIPE_STEP_LOG(level, ...)                                                                \
    GST_CAT_LEVEL_LOG(context().category, GST_LEVEL_##level, context().element, __VA_ARGS__)

#pragma once

#include <atomic>
#include <mutex>

#include "gst/common/frame_converter.h"
#include "gst/common/transform_core.h"
#include "gst/postproc/depth_reducer.h"
#include "gst/postproc/step.h"

namespace nnpipe {

/*
 * The state of nnpostproc, which runs each frame through a list of steps. A frame goes through
 * accept(), and then through either drawInPlace() or convertAndDraw().
 */
class PostprocCore final : public TransformCore
{
public:
    explicit PostprocCore(GstBaseTransform *transform)
        : TransformCore(transform, Section::Postprocess)
    {
    }

    bool setCaps(GstCaps *input, GstCaps *output);
    /* Whether its input has more than 8 bits a sample, which accept() first takes away. */
    bool reducesDepth() const { return reducer_ != nullptr; }
    bool converts() const { return converter_ != nullptr; }

    /* Sees downstream's answer to an allocation query. */
    void noteAllocation(GstQuery *answered);

    /* Runs the steps that come before drawing, which leave the results on the buffer. */
    void accept(BufferPtr &buffer);
    void drawInPlace(GstBuffer *buffer);
    void convertAndDraw(GstBuffer *input, GstBuffer *output);

    /* Takes another element's meta to a converted frame. Returns true if a plain copy will do. */
    bool carryMeta(GstBuffer *output, GstMeta *meta, GstBuffer *input);

    /* These pass something to the steps. They may be called on any thread. */
    void send(Step::Command command);
    void publishAnswers(const FrameResults &answers);

private:
    /* What exists only between start() and stop(). */
    struct Run {
        Run(PostprocCore &core, PostprocessSettings own);

        const PostprocessSettings settingsAtStart;
        StepContext context;
        FrameCopier copier;
        StepList steps;
    };

    void start() override;
    void stop() override;
    void notice(GstEvent *event) override;
    bool absorbs(GstEvent *event) const override;
    void noteRelink() override { sinkHasAnswered_ = false; }
    bool answer(GstQuery *query) override;

    void applyChanges();
    void queryDownstream();
    void askAboutOverlay();
    uint64_t numberNextFrame();
    StepFrame frameOf(const GstVideoInfo &info, GstBuffer *buffer) const;
    void runSteps(Step::Phase phase, StepFrame &frame) const;
    void drawOnInput(GstBuffer *buffer);
    void finishFrame();
    void addStats(GstStructure *stats) const override;

    UpstreamInfo upstream_;
    std::atomic<uint64_t> copies_ = 0;
    std::atomic<uint64_t> conversions_ = 0;
    /* The source is not live, and its results are published or counted. */
    std::atomic<bool> needsEveryFrame_ = false;
    std::atomic<bool> sinkHasAnswered_ = false;
    std::atomic<bool> sinkTakesOverlay_ = false;

    /* Guards own_, and the pointer run_ against other threads than the streaming one. */
    mutable std::mutex mutex_;
    PostprocessSettings own_;
    std::unique_ptr<Run> run_;

    /* These belong to the streaming thread. */
    GstVideoInfo input_ = {};
    GstVideoInfo output_ = {};
    MemoryKind outputMemory_ = MemoryKind::System;
    bool keepsCachedCopy_ = false;
    std::unique_ptr<DepthReducer> reducer_;
    std::unique_ptr<FrameConverter> converter_;
    Clock::time_point began_;
};

} // namespace nnpipe

#pragma once

#include <mutex>

#include <gst/video/video.h>

#include "gst/common/transform_core.h"
#include "gst/meta/metas.h"
#include "gst/preproc/frame_reader.h"
#include "results/input_builder.h"
#include "schedule/rate_limiter.h"
#include "schedule/stream_clock.h"

namespace nnpipe {

class AreaLayout;

/* The state and behaviour of nnpreproc. */
class PreprocCore final : public TransformCore
{
public:
    explicit PreprocCore(GstBaseTransform *transform)
        : TransformCore(transform, Section::Preprocess), segment_(transform->segment),
          reader_([this](const std::string &text) { postInfo(text); })
    {
    }

    bool setCaps(GstCaps *caps);
    GstFlowReturn process(GstBuffer *buffer);

private:
    void start() override;
    void stop() override;
    void notice(GstEvent *event) override;
    bool answer(GstQuery *query) override;
    void addStats(GstStructure *stats) const override;

    GstFlowReturn findInfer();
    void prepareFor(const ModelSlot::Generation &generation);
    void attachInput(GstBuffer *buffer);
    Admission admit(GstBuffer *buffer, const InputBuilder::CropPlan &cropPlan) const;
    std::optional<StreamTime> timeOf(GstBuffer *buffer) const;
    FrameResults earlierResults(GstBuffer *buffer, Size size);
    void placeArea(Size frame);
    void warnOfNoRegions();

    std::atomic<uint64_t> skipped_ = 0;
    std::atomic<uint64_t> still_ = 0;
    /* Whether an nnpostproc upstream has announced itself since the last frame. */
    std::atomic<bool> expectsEarlier_ = false;

    /* Guards own_ against other threads than the streaming one. */
    std::mutex mutex_;
    PreprocessSettings own_;

    /* These belong to the streaming thread. */
    const GstSegment &segment_;
    FrameReader reader_;
    const GstVideoInfo &info_ = reader_.info();
    bool keepsCachedCopy_ = false;
    std::shared_ptr<StreamClock> clock_ = std::make_shared<StreamClock>();
    /* The clock is that of an earlier element, so the events before the first frame are no jump. */
    bool resumes_ = false;
    std::shared_ptr<AreaLayout> areaLayout_;
    FrameStamp lastStamp_;
    RateLimiter rateLimiter_;
    ModelQuery modelQuery_;
    std::shared_ptr<const BorderingScalers> scalers_;
    /* Counted until a frame has had some, or the user has been warned. */
    std::optional<int> framesWithoutRegions_;
    /* The input builder is for this generation of the model. */
    uint64_t generation_ = 0;
    std::unique_ptr<InputBuilder> inputBuilder_;
    /* Whether the nnpostproc of this stage tracks. Unset after a change of either. */
    std::optional<bool> tracked_;
};

} // namespace nnpipe

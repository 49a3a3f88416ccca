#pragma once

#include "app/pipeline.h"
#include "app/plan.h"
#include "draw/overlay.h"
#include "frame_converter.h"

namespace nnpipe::app {

/* Makes annotated copies of the frames that leave a stage. One thread may use it at a time. */
class Illustrator
{
public:
    explicit Illustrator(const StagePlan &stage) : settings_(stage.settings) {}

    /* In I420, with the first frame's size. */
    Frame forVideo(const Frame &frame);
    /* With square pixels, and no side above `longestSide`. */
    std::string asJpeg(const Frame &frame, int longestSide, int quality);

private:
    struct Easel {
        GstVideoInfo from = {};
        GstVideoInfo to = {};
        std::optional<FrameConverter> converter;
    };

    Frame paint(const Frame &frame, Easel &easel, const GstVideoInfo &to);

    const PostprocessSettings settings_;
    Easel video_;
    Easel still_;
    /* Made on first use, since loading fonts takes time. */
    std::unique_ptr<Overlay> overlay_;
};

} // namespace nnpipe::app

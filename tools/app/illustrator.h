#pragma once

#include "app/pipeline.h"
#include "app/plan.h"
#include "draw/overlay.h"
#include "frame_converter.h"

namespace nnpipe::app {

/* Makes annotated copies of the frames that leave a stage. One thread may paint at a time. */
class Illustrator
{
public:
    explicit Illustrator(const StagePlan &stage) { restyle(stage); }

    /* Any thread may call this. */
    void restyle(const StagePlan &stage);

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

    struct Style {
        /* The stage has drawn on the frames itself. */
        bool drawn = false;
        float opacity = kDefaultOpacity;
        std::optional<int> textSize;
    };

    Style style() const;
    Frame paint(const Frame &frame, Easel &easel, const GstVideoInfo &to);

    /* Guards style_. */
    mutable std::mutex mutex_;
    Style style_;

    Easel video_;
    Easel still_;
    /* Made on first use, since loading fonts takes time. */
    std::unique_ptr<Overlay> overlay_;
};

} // namespace nnpipe::app

#pragma once

#include "app/plan/plan.h"
#include "app/runtime/pipeline.h"
#include "draw/overlay.h"
#include "gst/common/frame_converter.h"

namespace nnpipe::app {

/* Makes annotated copies of the frames that leave an inference pipeline. One thread may paint at a
 * time. */
class SnapshotRenderer
{
public:
    explicit SnapshotRenderer(const InferencePlan &inference) { restyle(inference); }

    /* Any thread may call this. */
    void restyle(const InferencePlan &inference);

    /* In I420, with the first frame's size. */
    Frame forVideo(const Frame &frame);
    /* With square pixels, and no side above `longestSide`. */
    std::string asJpeg(const Frame &frame, int longestSide, int quality);

private:
    struct ConverterCache {
        GstVideoInfo from = {};
        GstVideoInfo to = {};
        std::optional<FrameConverter> converter;
    };

    DrawSettings settings() const;
    Frame paint(const Frame &frame, ConverterCache &converters, const GstVideoInfo &to);

    /* Guards settings_. */
    mutable std::mutex mutex_;
    DrawSettings settings_;

    ConverterCache video_;
    ConverterCache still_;
    /* Made on first use, since loading fonts takes time. */
    std::unique_ptr<Overlay> overlay_;
};

} // namespace nnpipe::app

#pragma once

#include "app/plan/plan.h"
#include "app/runtime/pipeline.h"
#include "draw/overlay.h"
#include "gst/common/frame_converter.h"
#include "preproc/preprocessor.h"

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
        std::unique_ptr<FrameConverter> converter;
    };

    DrawSettings settings() const;
    static Frame convert(const Frame &frame, ConverterCache &converters, const GstVideoInfo &to);
    Image scaledToRgb(const Frame &frame, Size size);
    void annotate(const Frame &frame, const Image &image, const Rect &picture);

    /* Guards settings_. */
    mutable std::mutex mutex_;
    DrawSettings settings_;

    ConverterCache video_;
    /* For a format that the preprocessor cannot read. */
    ConverterCache still_;
    std::unique_ptr<Preprocessor> scaler_;
    std::pair<Size, Interpolation> scaling_;
    std::unique_ptr<TensorMemory> rgb_;
    /* Made on first use, since loading fonts takes time. */
    std::unique_ptr<Overlay> overlay_;
};

} // namespace nnpipe::app

#pragma once

#include <chrono>
#include <optional>

#include <gst/video/video.h>

#include "core/image.h"

/* The formats that can be drawn on: 8 bits a sample, with chroma at least half size. */
#define NNPIPE_FORMATS                                                                             \
    "NV12, NV21, I420, YV12, YUY2, UYVY, YVYU, Y42B, NV16, NV61, Y444, NV24, BGRx, RGBx, xRGB, "   \
    "xBGR, BGRA, RGBA, ARGB, ABGR, RGB, BGR, GRAY8"
#define NNPIPE_VIDEO_CAPS GST_VIDEO_CAPS_MAKE("{ " NNPIPE_FORMATS " }")
/* Those with two bytes a sample, which can only be read. */
#define NNPIPE_WIDE_FORMATS                                                                        \
    "P010_10LE, I420_10LE, I422_10LE, Y444_10LE, P012_LE, I420_12LE, I422_12LE, Y444_12LE, "       \
    "P016_LE, GRAY16_LE, GRAY16_BE"
#define NNPIPE_INPUT_CAPS GST_VIDEO_CAPS_MAKE("{ " NNPIPE_FORMATS ", " NNPIPE_WIDE_FORMATS " }")

namespace nnpipe {

inline Size sizeOf(const GstVideoInfo &info)
{
    return {info.width, info.height};
}

inline ColorModel colorModelOf(const GstVideoInfo &info)
{
    return GST_VIDEO_INFO_IS_YUV(&info)   ? ColorModel::Yuv
           : GST_VIDEO_INFO_IS_RGB(&info) ? ColorModel::Rgb
                                          : ColorModel::Gray;
}

Colorimetry colorimetryOf(const GstVideoInfo &info);
/* Decoders give grey no matrix, and GStreamer's converter then tints it. True if it had none. */
bool supplyGrayMatrix(GstVideoInfo &info);
Image imageOf(const GstVideoFrame &frame);

/* Nothing for a stream with no steady rate. */
std::optional<std::chrono::nanoseconds> periodOf(const GstVideoInfo &info);

/* Where things lie in a buffer's stored image. */
struct Placement {
    /* The part that is meant to be seen. */
    Rect visible;
    /*
     * The part that the caps describe, and that results refer to. Decoders and videocrop give the
     * cropped size in the caps; if the caps are larger, it starts at the corner.
     */
    Rect frame;

    static Placement of(const GstVideoInfo &info, GstBuffer *buffer);
};

/* A buffer's pixels, mapped for as long as this lives. The caller keeps the buffer alive. */
class VideoFrame
{
public:
    VideoFrame(const GstVideoInfo &info, GstBuffer *buffer, GstMapFlags access);
    VideoFrame(const VideoFrame &) = delete;
    VideoFrame &operator=(const VideoFrame &) = delete;
    ~VideoFrame() { gst_video_frame_unmap(&frame_); }

    GstVideoFrame *raw() { return &frame_; }

    /* All that is stored, which a video meta can make larger than the caps say. */
    Image image() const { return imageOf(frame_); }

    Rect visible() const { return placement_.visible; }
    Rect frame() const { return placement_.frame; }

private:
    GstVideoFrame frame_ = {};
    Placement placement_;
};

} // namespace nnpipe

#pragma once

#include "gst/common/handles.h"
#include "gst/common/video_frame.h"

namespace nnpipe {

/* GstVideoConverter, which by itself ignores a change of range unless the matrix changes too. */
class PixelConverter
{
public:
    /* It takes over the options, which may be null. */
    PixelConverter(GstVideoInfo from, const GstVideoInfo &to, GstStructure *options);

    /* Options that take only this part of the source. */
    static GstStructure *cutting(const Rect &part);

    /* False if GStreamer cannot convert these formats. */
    explicit operator bool() const { return converter_ != nullptr; }

    /* `picture` is the part of `to` that is no border. */
    void convert(const GstVideoFrame &from, GstVideoFrame &to, const Rect &picture) const;

private:
    Handle<GstVideoConverter, gst_video_converter_free> converter_;
    bool changesRange_;
};

/* Converts and scales frames for a sink that cannot take them as they are. */
class FrameConverter
{
public:
    FrameConverter(const GstVideoInfo &input, const GstVideoInfo &output);

    /* Whether the two are the same pixels, whatever else their caps say. */
    static bool isNeeded(const GstVideoInfo &input, const GstVideoInfo &output);

    void convert(VideoFrame &from, VideoFrame &to);

    /* Where the picture lies in the output. It keeps its shape, and the rest is black. */
    const Rect &picture() const { return picture_; }

private:
    Rect picture_;
    std::optional<PixelConverter> converter_;
    /* What the converter was made for. Metas can change these without new caps. */
    Size stored_;
    Rect visible_;
};

} // namespace nnpipe

#include "gst/common/frame_converter.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace nnpipe {

namespace {

double displayShapeOf(const GstVideoInfo &info)
{
    return static_cast<double>(info.width) * info.par_n /
           (static_cast<double>(info.height) * info.par_d);
}

/* Borders of equal, even width, which keep shared chroma samples out of the picture. */
int borderOf(int length, double share)
{
    const auto border = static_cast<int>(std::lround(length * (1 - std::min(share, 1.0)) / 2));
    return std::min(border, (length - 1) / 2) & ~1;
}

} // namespace

PixelConverter::PixelConverter(GstVideoInfo from, const GstVideoInfo &to, GstStructure *options)
    : changesRange_(GST_VIDEO_INFO_IS_YUV(&from) && GST_VIDEO_INFO_IS_YUV(&to) &&
                    from.colorimetry.matrix == to.colorimetry.matrix &&
                    colorimetryOf(from).fullRange != colorimetryOf(to).fullRange)
{
    supplyGrayMatrix(from);
    if (changesRange_)
        from.colorimetry.range = to.colorimetry.range;
    /* The converter changes neither of these two, and refuses to be asked. */
    from.fps_n = to.fps_n;
    from.fps_d = to.fps_d;
    from.interlace_mode = to.interlace_mode;
    converter_.reset(gst_video_converter_new(&from, &to, options));
}

GstStructure *PixelConverter::cutting(const Rect &part)
{
    return gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT, part.x,
                             GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT, part.y,
                             GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, part.width,
                             GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, G_TYPE_INT, part.height, nullptr);
}

void PixelConverter::convert(const GstVideoFrame &from, GstVideoFrame &to,
                             const Rect &picture) const
{
    gst_video_converter_frame(converter_.get(), &from, &to);
    if (changesRange_)
        convertToOwnRange(imageOf(to), picture);
}

FrameConverter::FrameConverter(const GstVideoInfo &input, const GstVideoInfo &output)
{
    const double ratio = displayShapeOf(input) / displayShapeOf(output);
    const int x = borderOf(output.width, ratio);
    const int y = borderOf(output.height, 1 / ratio);
    picture_ = {x, y, output.width - 2 * x, output.height - 2 * y};
}

bool FrameConverter::isNeeded(const GstVideoInfo &input, const GstVideoInfo &output)
{
    return input.finfo != output.finfo || sizeOf(input) != sizeOf(output) ||
           input.par_n != output.par_n || input.par_d != output.par_d ||
           input.colorimetry.range != output.colorimetry.range ||
           input.colorimetry.matrix != output.colorimetry.matrix;
}

void FrameConverter::convert(VideoFrame &from, VideoFrame &to)
{
    const GstVideoInfo &input = from.raw()->info;
    if (!converter_ || stored_ != sizeOf(input) || visible_ != from.visible()) {
        stored_ = sizeOf(input);
        visible_ = from.visible();

        GstStructure *options = PixelConverter::cutting(visible_);
        gst_structure_set(options, GST_VIDEO_CONVERTER_OPT_RESAMPLER_METHOD,
                          GST_TYPE_VIDEO_RESAMPLER_METHOD, GST_VIDEO_RESAMPLER_METHOD_LINEAR,
                          nullptr);
        for (const auto &[name, value] :
             {std::pair(GST_VIDEO_CONVERTER_OPT_DEST_X, picture_.x),
              std::pair(GST_VIDEO_CONVERTER_OPT_DEST_Y, picture_.y),
              std::pair(GST_VIDEO_CONVERTER_OPT_DEST_WIDTH, picture_.width),
              std::pair(GST_VIDEO_CONVERTER_OPT_DEST_HEIGHT, picture_.height)})
            gst_structure_set(options, name, G_TYPE_INT, value, nullptr);
        converter_.emplace(input, to.raw()->info, options);
    }
    if (!*converter_)
        throw Error(ErrorKind::Pipeline,
                    "Cannot convert {} to the {} that the sink wants. Add a videoconvert after "
                    "nnpostproc.",
                    GST_VIDEO_INFO_NAME(&input), GST_VIDEO_INFO_NAME(&to.raw()->info));
    converter_->convert(*from.raw(), *to.raw(), picture_);
}

} // namespace nnpipe

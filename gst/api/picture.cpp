#include "base/error.h"
#include "gst/api/tree.h"
#include "gst/common/frame_converter.h"
#include "gst/common/memory_caps.h"

namespace nnpipe::api {
namespace {

GBytes *copyPicture(GstBuffer *buffer, const GstVideoInfo &info)
{
    VideoFrame from(info, buffer, GST_MAP_READ);
    GstVideoInfo packed;
    gst_video_info_set_format(&packed, GST_VIDEO_FORMAT_RGB, info.width, info.height);
    packed.stride[0] = info.width * 3;
    packed.size = static_cast<gsize>(packed.stride[0]) * info.height;

    Handle<void, g_free> pixels(g_malloc(packed.size));
    GstVideoFrame to = {.info = packed, .data = {pixels.get()}};
    const PixelConverter converter(from.raw()->info, packed, PixelConverter::cutting(from.frame()));
    if (!converter)
        return nullptr;
    converter.convert(*from.raw(), to, Rect::of(sizeOf(info)));
    return g_bytes_new_take(pixels.release(), packed.size);
}

} // namespace
} // namespace nnpipe::api

GBytes *nnpipe_copy_picture(GstBuffer *buffer, const GstCaps *caps, gint *width, gint *height)
{
    g_return_val_if_fail(GST_IS_BUFFER(buffer) && GST_IS_CAPS(caps), nullptr);
    GstVideoInfo info;
    if (!gst_caps_is_fixed(caps) || !nnpipe::readVideoInfo(caps, info) || info.size == 0)
        return nullptr;
    nnpipe::api::give(width, info.width);
    nnpipe::api::give(height, info.height);
    try {
        return nnpipe::api::copyPicture(buffer, info);
    } catch (const std::exception &) {
        return nullptr;
    }
}

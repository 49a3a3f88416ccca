#include "gst/common/video_frame.h"

#include "base/error.h"

namespace nnpipe {

namespace {

/* GStreamer checks a buffer's size only where there is no video meta. */
bool fitsItsMemory(const GstVideoFrame &frame)
{
    for (guint i = 0; i < GST_VIDEO_FRAME_N_COMPONENTS(&frame); i++) {
        const GstMapInfo &map = frame.map[frame.meta ? GST_VIDEO_FRAME_COMP_PLANE(&frame, i) : 0];
        if (!map.data)
            return false;
        const ptrdiff_t first = GST_VIDEO_FRAME_COMP_DATA(&frame, i) - map.data;
        const ptrdiff_t down = ptrdiff_t{GST_VIDEO_FRAME_COMP_HEIGHT(&frame, i) - 1} *
                               GST_VIDEO_FRAME_COMP_STRIDE(&frame, i);
        const ptrdiff_t across = ptrdiff_t{GST_VIDEO_FRAME_COMP_WIDTH(&frame, i) - 1} *
                                     GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, i) +
                                 (GST_VIDEO_FRAME_COMP_DEPTH(&frame, i) > 8 ? 1 : 0);
        /* A meta with a map function of its own need not fill in the map. */
        if (map.data &&
            (first + std::min<ptrdiff_t>(down, 0) < 0 ||
             first + std::max<ptrdiff_t>(down, 0) + across >= static_cast<ptrdiff_t>(map.size)))
            return false;
    }
    return true;
}

/* Under DMA_DRM caps the meta may name no real format, which gst_video_frame_map() refuses. */
bool mapByMeta(GstVideoFrame &frame, const GstVideoInfo &info, GstVideoMeta *meta,
               GstMapFlags flags)
{
    if (meta->n_planes != GST_VIDEO_INFO_N_PLANES(&info) ||
        meta->width < static_cast<guint>(info.width) ||
        meta->height < static_cast<guint>(info.height) ||
        std::max(meta->width, meta->height) > G_MAXUINT16)
        return false;
    frame = {.info = info, .buffer = meta->buffer, .meta = meta, .id = meta->id};
    frame.info.width = static_cast<int>(meta->width);
    frame.info.height = static_cast<int>(meta->height);
    for (guint plane = 0; plane < meta->n_planes; plane++) {
        frame.info.offset[plane] = meta->offset[plane];
        if (gst_video_meta_map(meta, plane, &frame.map[plane], &frame.data[plane],
                               &frame.info.stride[plane], flags))
            continue;
        while (plane-- > 0)
            gst_video_meta_unmap(meta, plane, &frame.map[plane]);
        return false;
    }
    return true;
}

bool hasDrmFormat(const GstVideoMeta *meta)
{
    return meta && (meta->format == GST_VIDEO_FORMAT_UNKNOWN ||
                    g_strcmp0(gst_video_format_to_string(meta->format), "DMA_DRM") == 0);
}

} // namespace

Colorimetry colorimetryOf(const GstVideoInfo &info)
{
    Colorimetry colorimetry;
    gdouble kr = 0;
    gdouble kb = 0;
    if (gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &kr, &kb))
        colorimetry = {kr, kb};
    colorimetry.fullRange = GST_VIDEO_INFO_IS_YUV(&info)
                                ? info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255
                                : info.colorimetry.range != GST_VIDEO_COLOR_RANGE_16_235;
    return colorimetry;
}

bool supplyGrayMatrix(GstVideoInfo &info)
{
    if (!GST_VIDEO_INFO_IS_GRAY(&info) || info.colorimetry.matrix > GST_VIDEO_COLOR_MATRIX_RGB)
        return false;
    info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
    return true;
}

std::optional<std::chrono::nanoseconds> periodOf(const GstVideoInfo &info)
{
    if (info.fps_n <= 0 || info.fps_d <= 0)
        return std::nullopt;
    return std::chrono::nanoseconds(std::max<gint64>(1, GST_SECOND * info.fps_d / info.fps_n));
}

Placement Placement::of(const GstVideoInfo &info, GstBuffer *buffer)
{
    const auto bounded = [](guint value) { return static_cast<int>(MIN(value, G_MAXINT / 2)); };
    const Rect whole = Rect::of(sizeOf(info));
    const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
    if (!crop)
        return {whole, whole};

    const GstVideoMeta *stored = gst_buffer_get_video_meta(buffer);
    const Rect cropped =
        Rect{bounded(crop->x), bounded(crop->y), bounded(crop->width), bounded(crop->height)}
            .intersected(stored ? Rect{0, 0, bounded(stored->width), bounded(stored->height)}
                                : whole);
    return {cropped.empty() ? whole : cropped, cropped.size() == whole.size() ? cropped : whole};
}

VideoFrame::VideoFrame(const GstVideoInfo &info, GstBuffer *buffer, GstMapFlags access)
    : placement_(Placement::of(info, buffer))
{
    const auto flags =
        static_cast<GstMapFlags>(access | GstMapFlags(GST_VIDEO_FRAME_MAP_FLAG_NO_REF));
    GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    if (meta && !hasDrmFormat(meta) && meta->format != GST_VIDEO_INFO_FORMAT(&info))
        throw Error(ErrorKind::Pipeline,
                    "A frame is laid out as {}, but its caps say {}. Have its source give a linear "
                    "format.",
                    gst_video_format_to_string(meta->format), GST_VIDEO_INFO_NAME(&info));
    const bool mapped = hasDrmFormat(meta) ? mapByMeta(frame_, info, meta, flags)
                                           : gst_video_frame_map(&frame_, &info, buffer, flags);
    if (!mapped || !fitsItsMemory(frame_)) {
        if (mapped)
            gst_video_frame_unmap(&frame_);
        throw Error(ErrorKind::Pipeline,
                    "A buffer of {} bytes cannot be mapped as a {}x{} {} frame. Make the caps and "
                    "the video meta match the data.",
                    gst_buffer_get_size(buffer), info.width, info.height,
                    GST_VIDEO_INFO_NAME(&info));
    }
}

Image imageOf(const GstVideoFrame &frame)
{
    const GstVideoInfo &info = frame.info;
    Image image{sizeOf(info), colorModelOf(info), colorimetryOf(info)};
    for (guint i = 0; i < GST_VIDEO_INFO_N_COMPONENTS(&info); i++)
        image.components[i] = {
            GST_VIDEO_FRAME_COMP_DATA(&frame, i), GST_VIDEO_FRAME_COMP_STRIDE(&frame, i),
            GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, i), static_cast<int>(info.finfo->w_sub[i]),
            static_cast<int>(info.finfo->h_sub[i])};
    if (const guint bits = info.finfo->depth[0] + info.finfo->shift[0]; info.finfo->depth[0] > 8)
        image.wide = {.gain = 1 / static_cast<float>(1 << (bits - 8)),
                      .bigEndian = !GST_VIDEO_FORMAT_INFO_IS_LE(info.finfo)};
    /* GStreamer 1.22 states the offset of V in P010 and its kin in samples, not in bytes. */
    if (image.wide && GST_VIDEO_INFO_N_PLANES(&info) == 2)
        image.components[2].data = image.components[1].data + 2;
    return image;
}

} // namespace nnpipe

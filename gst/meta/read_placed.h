#pragma once

#include "gst/common/video_frame.h"
#include "gst/meta/metas.h"

namespace nnpipe {

/*
 * A buffer's meta, placed in the frame that the caps describe. It is empty if that cannot be done.
 * If the next element takes a crop meta, videocrop changes only that meta and the caps.
 */
template <typename Payload>
MetaPayload<Payload> readPlaced(const GstVideoInfo &info, GstBuffer *buffer)
{
    MetaPayload<Payload> carried = Meta<Payload>::get(buffer);
    const Rect frame = Placement::of(info, buffer).frame;
    if (!carried.payload || carried.frame == frame.size() ||
        !gst_buffer_get_video_crop_meta(buffer))
        return carried;
    const GstVideoMeta *stored = gst_buffer_get_video_meta(buffer);
    if (!stored ||
        carried.frame != Size{static_cast<int>(stored->width), static_cast<int>(stored->height)})
        return {};
    carried.place = Transform{1, 1, -1.0 * frame.x, -1.0 * frame.y}.apply(carried.place);
    carried.frame = frame.size();
    return carried;
}

} // namespace nnpipe

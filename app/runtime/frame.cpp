#include "app/runtime/frame.h"

#include "gst/common/video_frame.h"

namespace nnpipe::app {

namespace {

void writeColorimetry(const GstVideoInfo &info, GstCaps *caps)
{
    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING,
                        StringPtr(gst_video_colorimetry_to_string(&info.colorimetry)).get(),
                        nullptr);
}

} // namespace

Frame Frame::of(BufferPtr buffer, const GstVideoInfo &info)
{
    return {std::move(buffer), CapsPtr(gst_video_info_to_caps(&info)), info};
}

Frame Frame::withBuffer(BufferPtr other) const
{
    return {std::move(other), CapsPtr(gst_caps_ref(caps.get())), info};
}

void Frame::setRate(int frames, int seconds)
{
    if (info.fps_n == frames && info.fps_d == seconds)
        return;
    info.fps_n = frames;
    info.fps_d = seconds;
    caps.reset(gst_caps_copy(caps.get()));
    gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, frames, seconds, nullptr);
}

void Frame::setRange(GstVideoColorRange range)
{
    if (info.colorimetry.range == range)
        return;
    info.colorimetry.range = range;
    caps.reset(gst_caps_copy(caps.get()));
    writeColorimetry(info, caps.get());
}

Frame formatWithDefaults(const GstCaps *caps, GstVideoInfo info)
{
    CapsPtr complete(gst_caps_copy(caps));
    if (supplyGrayMatrix(info))
        writeColorimetry(info, complete.get());
    const CapsPtr defaults(gst_video_info_to_caps(&info));
    const auto add = [](GQuark field, const GValue *value, gpointer data) -> gboolean {
        auto *fields = static_cast<GstStructure *>(data);
        if (!gst_structure_id_has_field(fields, field))
            gst_structure_id_set_value(fields, field, value);
        return TRUE;
    };
    gst_structure_foreach(gst_caps_get_structure(defaults.get(), 0), add,
                          gst_caps_get_structure(complete.get(), 0));
    return {nullptr, std::move(complete), info};
}

} // namespace nnpipe::app

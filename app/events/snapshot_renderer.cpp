#include "app/events/snapshot_renderer.h"

#include <turbojpeg.h>

#include "gst/meta/metas.h"

namespace nnpipe::app {

namespace {

GstVideoInfo planarFormatFor(const GstVideoInfo &info, int longestSide)
{
    const double width = static_cast<double>(info.width) * info.par_n / std::max(info.par_d, 1);
    const double scale = std::min(1.0, longestSide / std::max<double>(width, info.height));
    const auto even = [&](double side) { return std::max(2, static_cast<int>(side * scale) & ~1); };
    GstVideoInfo planar;
    gst_video_info_set_format(&planar, GST_VIDEO_FORMAT_I420, even(width), even(info.height));
    planar.fps_n = info.fps_n;
    planar.fps_d = info.fps_d;
    return planar;
}

} // namespace

void SnapshotRenderer::restyle(const InferencePlan &inference)
{
    const std::lock_guard lock(mutex_);
    settings_ = inference.settings;
}

DrawSettings SnapshotRenderer::settings() const
{
    const std::lock_guard lock(mutex_);
    return settings_;
}

Frame SnapshotRenderer::forVideo(const Frame &frame)
{
    return paint(frame, video_,
                 video_.converter ? video_.to : planarFormatFor(frame.info, kLongestFrameSide));
}

std::string SnapshotRenderer::asJpeg(const Frame &frame, int longestSide, int quality)
{
    GstVideoInfo info = planarFormatFor(frame.info, longestSide);
    info.colorimetry = frame.info.colorimetry;
    info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
    const Frame painted = paint(frame, still_, info);
    const VideoFrame mapped(info, painted.buffer.get(), GST_MAP_READ);
    const Image image = mapped.image();

    std::array<const unsigned char *, 3> planes = {};
    std::array<int, 3> strides = {};
    for (size_t i = 0; i < planes.size(); i++) {
        planes[i] = image.components[i].data;
        strides[i] = static_cast<int>(image.components[i].stride);
    }
    const Handle<void, tjDestroy> encoder(tjInitCompress());
    unsigned char *bytes = nullptr;
    unsigned long size = 0;
    const int status =
        tjCompressFromYUVPlanes(encoder.get(), planes.data(), info.width, strides.data(),
                                info.height, TJSAMP_420, &bytes, &size, quality, 0);
    const Handle<unsigned char, tjFree> owned(bytes);
    if (status != 0)
        throw Error(ErrorKind::Output, "A picture cannot be encoded: {}.",
                    tjGetErrorStr2(encoder.get()));
    return {reinterpret_cast<const char *>(bytes), size};
}

Frame SnapshotRenderer::paint(const Frame &frame, ConverterCache &converters,
                              const GstVideoInfo &to)
{
    if (!converters.converter || !gst_video_info_is_equal(&converters.from, &frame.info)) {
        converters.from = frame.info;
        converters.to = to;
        converters.converter.emplace(frame.info, converters.to);
    }
    Frame painted = Frame::of(BufferPtr(gst_buffer_new_allocate(nullptr, to.size, nullptr)), to);
    gst_buffer_copy_into(painted.buffer.get(), frame.buffer.get(), GST_BUFFER_COPY_TIMESTAMPS, 0,
                         SIZE_MAX);
    VideoFrame source(frame.info, frame.buffer.get(), GST_MAP_READ);
    VideoFrame target(to, painted.buffer.get(), GST_MAP_READWRITE);
    converters.converter->convert(source, target);

    const MetaPayload<FrameResults> results = ResultsMeta::get(frame.buffer.get());
    const DrawSettings current = settings();
    /* With `draw: true`, the inference pipeline has drawn on the frames itself. */
    if (!results.payload || current.draw.valueOr(Draw::Never) == Draw::Always)
        return painted;
    if (!overlay_)
        overlay_ = std::make_unique<Overlay>();
    const Rect &picture = converters.converter->picture();
    const Box place =
        Transform::between(Box::of(results.frame), Box::of(picture)).apply(results.place);
    Canvas canvas(target.image(), picture);
    overlay_->draw(canvas, *results.payload,
                   Transform::between(Box::of(results.payload->frame), place), current);
    return painted;
}

} // namespace nnpipe::app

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
    Frame painted =
        convert(frame, video_,
                video_.converter ? video_.to : planarFormatFor(frame.info, kLongestFrameSide));
    annotate(frame, VideoFrame(painted.info, painted.buffer.get(), GST_MAP_READWRITE).image(),
             video_.converter->picture());
    return painted;
}

std::string SnapshotRenderer::asJpeg(const Frame &frame, int longestSide, int quality)
{
    static const CapsPtr kReadable(gst_caps_from_string(NNPIPE_VIDEO_CAPS));
    const Size size = sizeOf(planarFormatFor(frame.info, longestSide));
    const Image image =
        scaledToRgb(gst_caps_can_intersect(frame.caps.get(), kReadable.get())
                        ? frame.shared()
                        : convert(frame, still_, planarFormatFor(frame.info, kLongestFrameSide)),
                    size);
    annotate(frame, image, Rect::of(size));

    const Handle<void, tjDestroy> encoder(tjInitCompress());
    unsigned char *bytes = nullptr;
    unsigned long length = 0;
    const int status = tjCompress2(encoder.get(), rgb_->data(), size.width, 0, size.height,
                                   TJPF_RGB, &bytes, &length, TJSAMP_420, quality, 0);
    const Handle<unsigned char, tjFree> owned(bytes);
    if (status != 0)
        throw Error(ErrorKind::Output, "A picture cannot be encoded: {}.",
                    tjGetErrorStr2(encoder.get()));
    return {reinterpret_cast<const char *>(bytes), length};
}

/* The kernels that make a model's input do this several times as fast as GstVideoConverter. */
Image SnapshotRenderer::scaledToRgb(const Frame &frame, Size size)
{
    const VideoFrame source(frame.info, frame.buffer.get(), GST_MAP_READ);
    const InputSpec spec = {.size = size,
                            .layout = Layout::Nhwc,
                            .type = DataType::UInt8,
                            .interpolation = source.visible().width > 2 * size.width
                                                 ? Interpolation::Area
                                                 : Interpolation::Linear};
    if (const std::pair wanted(size, spec.interpolation);
        std::exchange(scaling_, wanted) != wanted) {
        scaler_ = std::make_unique<Preprocessor>(spec);
        rgb_ = std::make_unique<TensorMemory>(spec.bytes());
    }
    scaler_->run(source.image(), source.visible(), *rgb_);

    Image image = {size, ColorModel::Rgb, {.fullRange = true}};
    for (int i = 0; i < 3; i++)
        image.components.at(i) = {rgb_->data() + i, ptrdiff_t{3} * size.width, 3};
    return image;
}

Frame SnapshotRenderer::convert(const Frame &frame, ConverterCache &converters,
                                const GstVideoInfo &to)
{
    if (!converters.converter || !gst_video_info_is_equal(&converters.from, &frame.info)) {
        converters.from = frame.info;
        converters.to = to;
        converters.converter = std::make_unique<FrameConverter>(frame.info, converters.to);
    }
    Frame converted = Frame::of(BufferPtr(gst_buffer_new_allocate(nullptr, to.size, nullptr)), to);
    gst_buffer_copy_into(converted.buffer.get(), frame.buffer.get(), GST_BUFFER_COPY_TIMESTAMPS, 0,
                         SIZE_MAX);
    VideoFrame source(frame.info, frame.buffer.get(), GST_MAP_READ);
    VideoFrame target(to, converted.buffer.get(), GST_MAP_WRITE);
    converters.converter->convert(source, target);
    return converted;
}

/* `picture` is the part of the image that shows the frame. */
void SnapshotRenderer::annotate(const Frame &frame, const Image &image, const Rect &picture)
{
    const MetaPayload<FrameResults> results = ResultsMeta::get(frame.buffer.get());
    const DrawSettings current = settings();
    /* With `draw: true`, the inference pipeline has drawn on the frames itself. */
    if (!results.payload || current.draw.valueOr(Draw::Never) == Draw::Always)
        return;
    if (!overlay_)
        overlay_ = std::make_unique<Overlay>();
    const Box place =
        Transform::between(Box::of(results.frame), Box::of(picture)).apply(results.place);
    Canvas canvas(image, picture);
    overlay_->draw(canvas, *results.payload,
                   Transform::between(Box::of(results.payload->frame), place), current);
}

} // namespace nnpipe::app

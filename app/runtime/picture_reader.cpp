#include "app/runtime/picture_reader.h"

#include "app/config/picture_set.h"
#include "app/runtime/any_picture.h"
#include "gst/common/frame_converter.h"
#include "gst/meta/picture_meta.h"

namespace nnpipe::app {

namespace {

/* With one side stated, the picture keeps its shape. */
Size sizeFor(const InputConfig &input, Size own)
{
    const auto scaled = [](int side, int to, int from) {
        return std::clamp<int64_t>(gst_util_uint64_scale_round(side, to, from), 1,
                                   kLongestFrameSide);
    };
    return {input.width.valueOr(input.height ? scaled(own.width, *input.height, own.height)
                                             : own.width),
            input.height.valueOr(input.width ? scaled(own.height, *input.width, own.width)
                                             : own.height)};
}

} // namespace

PictureReader::PictureReader(const InputConfig &input)
    : input_(input), name_(input.kind == SourceKind::Sequence ? NumberedName::of(*input.source)
                                                              : NumberedName{*input.source})
{
    if (input.kind == SourceKind::PictureSet) {
        relativeNames_ = relativeNamesOf(*input.pictures);
        count_ = static_cast<int>(relativeNames_.size());
    }
    while (name_.digits && isFile(name_.at(input.index + count_)))
        count_++;
}

std::string PictureReader::fileAfterGap() const
{
    constexpr int kWidestGap = 100;
    for (int number = count_ + 1; name_.digits && number <= count_ + kWidestGap; number++) {
        if (std::string file = name_.at(input_.index + number); isFile(file))
            return file;
    }
    return {};
}

Frame PictureReader::read(int number)
{
    if (input_.kind == SourceKind::PictureSet) {
        const Path &file = input_.pictures->at(number);
        Frame frame = decode(file);
        setPictureName(frame.buffer.get(), {file, relativeNames_[number]});
        return frame;
    }
    if (count_ > 1)
        return decode(name_.at(input_.index + number));
    if (!last_.buffer)
        last_ = decode(name_.at(input_.index));
    return last_.withBuffer(BufferPtr(gst_buffer_copy(last_.buffer.get())));
}

Frame PictureReader::decode(const Path &file) const
{
    Picture picture = readPictureOfAnyFormat(file);
    GstVideoFrame from = {.data = {picture.rgb.data()}};
    gst_video_info_set_format(&from.info, GST_VIDEO_FORMAT_RGB, picture.size.width,
                              picture.size.height);
    from.info.stride[0] = picture.size.width * 3;

    const Size size = sizeFor(input_, picture.size);
    const Rate rate = input_.rate.valueOr({1, 1});
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, size.width, size.height);
    info.fps_n = rate.frames;
    info.fps_d = rate.seconds;
    Frame frame = Frame::of(BufferPtr(gst_buffer_new_allocate(nullptr, info.size, nullptr)), info);
    VideoFrame to(frame.info, frame.buffer.get(), GST_MAP_WRITE);
    PixelConverter(from.info, frame.info, nullptr).convert(from, *to.raw(), Rect::of(size));
    return frame;
}

} // namespace nnpipe::app

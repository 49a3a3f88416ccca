#include "app/runtime/any_picture.h"

#include "app/config/paths.h"
#include "app/runtime/source_setup.h"
#include "base/exif.h"
#include "gst/common/video_frame.h"
#include "integrity/frame_counter.h"

namespace nnpipe {

Picture readPictureOfAnyFormat(const Path &path)
{
    using namespace std::chrono_literals;
    const bool isOwnFormat = app::namesJpegOrPng(path) || app::extensionOf(path) == ".jfif";
    const std::string bytes = readStart(path, "picture", kLargestPictureFile);
    const std::span file(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
    if (const FrameCounter::Loss loss = {.severalPictures = true}; holdsSeveralPictures(file))
        throw Error(ErrorKind::Settings, "{}: this {} {}", path.string(), loss.describe(),
                    loss.remedy());
    if (isOwnFormat)
        return readPicture(path);
    /* Of GStreamer's decoders for TIFF, one ignores the tag and another applies half of it. */
    if (findTiffOrientation(file) != 1)
        refusePicture(path, "it is a TIFF file that is stored turned or mirrored");

    /* Some decoders need the file in one buffer, and without a queue decodebin would pull pieces.
     */
    const app::ElementList elements = {
        {"filesrc", {{"location", path}, {"blocksize", std::to_string(bytes.size())}}},
        {"queue"},
        {"decodebin"},
        {"videoconvert"},
        app::caps("video/x-raw,format=RGB")};
    Picture picture;
    app::decodeFirstFrame(elements, 20s, {}, [&](const app::Pipeline &, const app::Frame &frame) {
        picture = pictureOf(frame);
    });
    if (picture.rgb.empty())
        refusePicture(path, "it is damaged, or GStreamer has no plugin for its format");
    return uprightByExif(std::move(picture), bytes);
}

Picture pictureOf(const app::Frame &frame)
{
    VideoFrame mapped(frame.info, frame.buffer.get(), GST_MAP_READ);
    Picture picture{sizeOf(frame.info)};
    picture.rgb.reserve(size_t{3} * picture.size.width * picture.size.height);
    const auto *row = static_cast<const uint8_t *>(mapped.raw()->data[0]);
    for (int y = 0; y < picture.size.height; y++, row += mapped.raw()->info.stride[0])
        picture.rgb.insert(picture.rgb.end(), row, row + 3 * picture.size.width);
    return picture;
}

} // namespace nnpipe

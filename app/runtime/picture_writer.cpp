#include "app/runtime/picture_writer.h"

#include "app/config/paths.h"
#include "app/config/picture_set.h"
#include "app/runtime/any_picture.h"
#include "gst/meta/picture_meta.h"

namespace nnpipe::app {

namespace {

/* The lowest of the usual qualities that is nearly as large as the original, if there is one. */
std::string encodeJpegLike(const Picture &picture, const Path &original)
{
    constexpr int kHighestQuality = 95;
    std::error_code failed;
    const uintmax_t wanted = std::filesystem::file_size(original, failed);
    for (const int quality : {75, 85, 90}) {
        if (std::string bytes = failed ? "" : encodeJpeg(picture, quality);
            !failed && bytes.size() >= wanted / 10 * 9)
            return bytes;
    }
    return encodeJpeg(picture, kHighestQuality);
}

} // namespace

void writePicture(const OutputConfig &output, const Frame &frame)
{
    const PictureName source = pictureNameOf(frame.buffer.get());
    Path file = *output.sink;
    if (output.kind == SinkKind::Folder) {
        /* It is a notice that the flow has failed. */
        if (source.relative.empty())
            return;
        file /= writtenNameOf(source.relative);
        std::error_code failed;
        std::filesystem::create_directories(file.parent_path(), failed);
    }
    const Picture picture = pictureOf(frame);
    writeFile(file, extensionOf(file) == ".png" ? encodePng(picture)
                                                : encodeJpegLike(picture, source.file));
}

} // namespace nnpipe::app

#include "pictures/picture_file.h"

#include <spng.h>
#include <turbojpeg.h>

#include "base/error.h"
#include "base/exif.h"
#include "base/handle.h"
#include "base/text.h"

namespace nnpipe {

namespace {

constexpr uint32_t kLongestSide = 16384;

using Png = Handle<spng_ctx, spng_ctx_free>;

Size checkedSize(const Path &path, uint32_t width, uint32_t height)
{
    if (width == 0 || height == 0 || std::max(width, height) > kLongestSide)
        throw Error(ErrorKind::Settings,
                    "{}: the picture is {}x{}, but sides must be from 1 to {}. Scale it.",
                    path.string(), width, height, kLongestSide);
    return {static_cast<int>(width), static_cast<int>(height)};
}

/*
 * From four values for each pixel to three. They are taken as inverted, 255 for no ink, even with
 * no Adobe marker to say so. Pillow and OpenCV do the same.
 */
void inksToRgb(std::vector<uint8_t> &values)
{
    const size_t pixels = values.size() / 4;
    for (size_t i = 0; i < pixels; i++) {
        const unsigned black = values[4 * i + 3];
        for (size_t channel = 0; channel < 3; channel++)
            values[3 * i + channel] = (values[4 * i + channel] * black + 127) / 255;
    }
    values.resize(3 * pixels);
}

Picture decodeJpeg(const Path &path, const std::string &bytes)
{
    const Handle<void, tjDestroy> decoder(tjInitDecompress());
    const auto *data = reinterpret_cast<const uint8_t *>(bytes.data());
    int width = 0;
    int height = 0;
    int sampling = 0;
    int colors = 0;
    /* A warning counts as a failure here too, so the size shows whether it worked. */
    tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &sampling, &colors);
    if (width == 0)
        refusePicture(path, "it is cut short or damaged");

    Picture picture{checkedSize(path, width, height)};
    const bool inks = colors == TJCS_CMYK || colors == TJCS_YCCK;
    picture.rgb.resize(size_t{inks ? 4U : 3U} * width * height);
    /* Cameras write files that earn a warning and are fine, but one that ends early is half grey.
     */
    if (tjDecompress2(decoder.get(), data, bytes.size(), picture.rgb.data(), width, 0, height,
                      inks ? TJPF_CMYK : TJPF_RGB, 0) != 0 &&
        (tjGetErrorCode(decoder.get()) == TJERR_FATAL ||
         containsAny(tjGetErrorStr2(decoder.get()), {"premature"})))
        refusePicture(path, tjGetErrorStr2(decoder.get()));
    if (inks)
        inksToRgb(picture.rgb);
    return uprightByExif(std::move(picture), bytes);
}

struct DecodedPng {
    spng_ihdr header = {};
    Size size;
    std::vector<uint8_t> bytes;
};

DecodedPng decodePng(const Path &path, const std::string &bytes, spng_format format)
{
    const auto check = [&](int status) {
        if (status != SPNG_OK)
            refusePicture(path, spng_strerror(status));
    };
    const Png png(spng_ctx_new(0));
    DecodedPng decoded;
    check(spng_set_png_buffer(png.get(), bytes.data(), bytes.size()));
    check(spng_get_ihdr(png.get(), &decoded.header));
    decoded.size = checkedSize(path, decoded.header.width, decoded.header.height);
    size_t length = 0;
    check(spng_decoded_image_size(png.get(), format, &length));
    decoded.bytes.resize(length);
    check(spng_decode_image(png.get(), decoded.bytes.data(), length, format, 0));
    return decoded;
}

} // namespace

void refusePicture(const Path &path, const char *cause)
{
    throw Error(ErrorKind::Settings,
                "{}: cannot decode the picture: {}. Replace it with a whole JPEG or PNG.",
                path.string(), cause);
}

/* Exif's orientations 2 to 4 flip the picture, and 5 to 8 also transpose it. */
Picture uprightByExif(Picture picture, const std::string &file)
{
    const int code =
        findExifOrientation({reinterpret_cast<const uint8_t *>(file.data()), file.size()}).value;
    if (code < 2)
        return picture;

    const Size size = picture.size;
    const bool turned = code > 4;
    const bool fromRight = code == 2 || code == 3 || code == 7 || code == 8;
    const bool fromBottom = code == 3 || code == 4 || code == 6 || code == 7;
    return picture.remapped(turned ? Size{size.height, size.width} : size, [&](int x, int y) {
        if (turned)
            std::swap(x, y);
        return std::pair(fromRight ? size.width - 1 - x : x, fromBottom ? size.height - 1 - y : y);
    });
}

Picture readPicture(const Path &path)
{
    const std::string bytes = readStart(path, "picture", kLargestPictureFile);
    if (bytes.starts_with("\xff\xd8"))
        return decodeJpeg(path, bytes);
    if (!bytes.starts_with("\x89PNG"))
        refusePicture(path, "it is in another format");
    DecodedPng png = decodePng(path, bytes, SPNG_FMT_RGB8);
    return uprightByExif({png.size, std::move(png.bytes)}, bytes);
}

Mask readMask(const Path &path)
{
    const DecodedPng png =
        decodePng(path, readStart(path, "mask", kLargestPictureFile), SPNG_FMT_PNG);
    const unsigned bits = png.header.bit_depth;
    if ((png.header.color_type != SPNG_COLOR_TYPE_INDEXED &&
         png.header.color_type != SPNG_COLOR_TYPE_GRAYSCALE) ||
        bits > 8)
        throw Error(ErrorKind::Settings,
                    "{}: the mask holds colours or 16-bit numbers. Save class ids as a grey or "
                    "palette PNG of 8 bits.",
                    path.string());

    /* With few colours, several pixels share a byte, the first in its highest bits. */
    Mask mask{png.size};
    const size_t rowBytes = png.bytes.size() / png.size.height;
    for (size_t y = 0; y < png.header.height; y++) {
        for (size_t bit = 0; bit < size_t{png.header.width} * bits; bit += bits)
            mask.ids.push_back(png.bytes[y * rowBytes + bit / 8] >> (8 - bits - bit % 8) &
                               ((1U << bits) - 1));
    }
    return mask;
}

std::string encodeJpeg(const Picture &picture, int quality)
{
    const Handle<void, tjDestroy> encoder(tjInitCompress());
    unsigned char *made = nullptr;
    unsigned long length = 0;
    const int status =
        tjCompress2(encoder.get(), picture.rgb.data(), picture.size.width, 0, picture.size.height,
                    TJPF_RGB, &made, &length, TJSAMP_420, quality, 0);
    const Handle<unsigned char, tjFree> bytes(made);
    if (status != 0)
        throw Error(ErrorKind::Output, "Cannot encode a JPEG: {}.", tjGetErrorStr2(encoder.get()));
    return {reinterpret_cast<const char *>(bytes.get()), length};
}

std::string encodePng(const Picture &picture)
{
    const Png png(spng_ctx_new(SPNG_CTX_ENCODER));
    spng_ihdr header = {static_cast<uint32_t>(picture.size.width),
                        static_cast<uint32_t>(picture.size.height), 8, SPNG_COLOR_TYPE_TRUECOLOR};
    spng_set_option(png.get(), SPNG_ENCODE_TO_BUFFER, 1);
    spng_set_ihdr(png.get(), &header);
    int status = spng_encode_image(png.get(), picture.rgb.data(), picture.rgb.size(), SPNG_FMT_PNG,
                                   SPNG_ENCODE_FINALIZE);
    size_t length = 0;
    const Handle<void, std::free> bytes(
        status == SPNG_OK ? spng_get_png_buffer(png.get(), &length, &status) : nullptr);
    if (!bytes)
        throw Error(ErrorKind::Output, "Cannot encode a PNG: {}.", spng_strerror(status));
    return {static_cast<const char *>(bytes.get()), length};
}

} // namespace nnpipe

#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace nnpipe {

enum class PictureFormat { Jpeg, Png, WebP };

std::optional<PictureFormat> pictureFormatOf(std::span<const uint8_t> start);

struct ExifOrientation {
    /* From 1 to 8, as Exif numbers them, and 1 if none is stated. 0 if more bytes are needed. */
    int value = 0;
    /* Where a JPEG's Exif data ends, as far as that is known. It may hold a second, small JPEG. */
    size_t end = 0;
};

/* `start` is a picture's file, or the beginning of that. */
ExifOrientation findExifOrientation(std::span<const uint8_t> start);

/* From 1 to 8, and 1 unless the bytes are a whole TIFF file that states another. */
int findTiffOrientation(std::span<const uint8_t> file);

/* Whether the file is an animated PNG or WebP, a TIFF with several pages, or joined JPEGs. */
bool holdsSeveralPictures(std::span<const uint8_t> file);

} // namespace nnpipe

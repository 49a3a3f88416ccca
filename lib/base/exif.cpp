#include "base/exif.h"

#include <algorithm>
#include <string_view>

namespace nnpipe {

namespace {

using ByteSpan = std::span<const uint8_t>;

/* 0 if it lies outside the data. */
uint32_t numberAt(ByteSpan data, size_t at, size_t bytes, bool bigEndian)
{
    uint32_t number = 0;
    for (size_t i = 0; i < bytes && at <= data.size() && bytes <= data.size() - at; i++)
        number = number << 8 | data[at + (bigEndian ? i : bytes - 1 - i)];
    return number;
}

/* Exif data is a TIFF file, whose first directory has the orientation. */
int orientationInTiff(ByteSpan tiff)
{
    constexpr uint32_t kOrientationTag = 0x112;
    constexpr uint32_t kLongType = 4;
    constexpr size_t kEntryBytes = 12;
    const bool bigEndian = !tiff.empty() && tiff[0] == 'M';
    const size_t directory = numberAt(tiff, 4, 4, bigEndian);
    const size_t entries = numberAt(tiff, directory, 2, bigEndian);
    for (size_t i = 0; i < entries; i++) {
        const size_t entry = directory + 2 + i * kEntryBytes;
        if (numberAt(tiff, entry, 2, bigEndian) != kOrientationTag)
            continue;
        const size_t bytes = numberAt(tiff, entry + 2, 2, bigEndian) == kLongType ? 4 : 2;
        const uint32_t value = numberAt(tiff, entry + 8, bytes, bigEndian);
        return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
    }
    return 1;
}

bool hasAt(ByteSpan data, size_t at, std::string_view text)
{
    return std::string_view(reinterpret_cast<const char *>(data.data()), data.size())
        .substr(std::min(at, data.size()))
        .starts_with(text);
}

constexpr std::string_view kExif("Exif\0\0", 6);

ExifOrientation orientationInJpeg(ByteSpan start)
{
    constexpr uint8_t kMarker = 0xff;
    constexpr uint8_t kApplication1 = 0xe1;
    constexpr uint8_t kStartOfScan = 0xda;
    for (size_t at = 2; at + 4 <= start.size();) {
        const size_t length = numberAt(start, at + 2, 2, true);
        const size_t end = at + 2 + length;
        if (start[at] != kMarker || start[at + 1] == kStartOfScan)
            return {1, at};
        if (start[at + 1] == kApplication1 && length > 2 + kExif.size()) {
            if (end > start.size())
                return {0, end};
            if (hasAt(start, at + 4, kExif))
                return {orientationInTiff(start.first(end).subspan(at + 4 + kExif.size())), end};
        }
        /* A marker may be padded with more bytes of 0xff. */
        at = start[at + 1] == kMarker ? at + 1 : end;
    }
    return {};
}

/* Both formats are lists of chunks, of which any may be the Exif data. */
ExifOrientation orientationInChunks(ByteSpan start, bool isPng)
{
    const uint64_t riffEnd = uint64_t{numberAt(start, 4, 4, false)} + 8;
    for (uint64_t at = isPng ? 8 : 12; at + 8 <= start.size();) {
        const size_t name = at + (isPng ? 4 : 0);
        const uint64_t length = numberAt(start, at + (isPng ? 0 : 4), 4, isPng);
        if (hasAt(start, name, isPng ? "eXIf" : "EXIF") && at + 8 + length <= start.size()) {
            const ByteSpan data = start.subspan(at + 8, length);
            return {orientationInTiff(data.subspan(hasAt(data, 0, kExif) ? kExif.size() : 0))};
        }
        at += 8 + length + (isPng ? 4 : length % 2);
        if (isPng ? hasAt(start, name, "IEND") : at >= riffEnd && at <= start.size())
            return {1};
    }
    return {};
}

bool isTiff(ByteSpan file)
{
    return hasAt(file, 0, "II*") || hasAt(file, 0, {"MM\0*", 4});
}

/* A second directory may also be a thumbnail, which its first entry then says. */
bool hasSecondPage(ByteSpan tiff)
{
    constexpr uint32_t kSubfileTypeTag = 0xfe;
    const bool bigEndian = tiff[0] == 'M';
    const size_t first = numberAt(tiff, 4, 4, bigEndian);
    const size_t entries = numberAt(tiff, first, 2, bigEndian);
    const size_t second = numberAt(tiff, first + 2 + 12 * entries, 4, bigEndian);
    return second != 0 && !(numberAt(tiff, second + 2, 2, bigEndian) == kSubfileTypeTag &&
                            numberAt(tiff, second + 10, 4, bigEndian) % 2 == 1);
}

/* A photo may be followed by a preview, a depth map or a gain map, which its header announces. */
bool isFollowedByAnotherJpeg(ByteSpan jpeg)
{
    constexpr uint8_t kMarker = 0xff;
    constexpr uint8_t kFirstRestart = 0xd0;
    constexpr uint8_t kEndOfImage = 0xd9;
    const std::string_view bytes(reinterpret_cast<const char *>(jpeg.data()), jpeg.size());
    for (size_t at = 2; (at = bytes.find('\xff', at)) < bytes.size() - 1;) {
        const uint8_t marker = jpeg[at + 1];
        if (marker == kEndOfImage)
            return hasAt(jpeg, bytes.find_first_not_of('\0', at + 2), "\xff\xd8\xff");
        if (marker <= 1 || marker == kMarker || (marker >= kFirstRestart && marker < kEndOfImage)) {
            at++;
            continue;
        }
        const std::string_view segment = bytes.substr(at + 2, numberAt(jpeg, at + 2, 2, true));
        if (hasAt(jpeg, at + 4, "MPF") || segment.find("Container:Directory") != segment.npos)
            return false;
        at += 2 + segment.size();
    }
    return false;
}

} // namespace

bool holdsSeveralPictures(ByteSpan file)
{
    const std::optional<PictureFormat> format = pictureFormatOf(file);
    if (format == PictureFormat::Jpeg)
        return isFollowedByAnotherJpeg(file);
    if (format == PictureFormat::WebP)
        return hasAt(file, 12, "VP8X") && (numberAt(file, 20, 1, false) & 2) != 0;
    for (uint64_t at = 8; format == PictureFormat::Png && at + 8 <= file.size();
         at += uint64_t{12} + numberAt(file, at, 4, true)) {
        if (hasAt(file, at + 4, "acTL"))
            return numberAt(file, at + 8, 4, true) > 1;
    }
    return isTiff(file) && hasSecondPage(file);
}

std::optional<PictureFormat> pictureFormatOf(ByteSpan start)
{
    if (hasAt(start, 0, "\xff\xd8\xff"))
        return PictureFormat::Jpeg;
    if (hasAt(start, 0, "\x89PNG"))
        return PictureFormat::Png;
    return hasAt(start, 0, "RIFF") && hasAt(start, 8, "WEBP") ? std::optional(PictureFormat::WebP)
                                                              : std::nullopt;
}

int findTiffOrientation(ByteSpan file)
{
    return isTiff(file) ? orientationInTiff(file) : 1;
}

ExifOrientation findExifOrientation(ByteSpan start)
{
    const std::optional<PictureFormat> format = pictureFormatOf(start);
    if (!format)
        return {1};
    return format == PictureFormat::Jpeg ? orientationInJpeg(start)
                                         : orientationInChunks(start, format == PictureFormat::Png);
}

} // namespace nnpipe

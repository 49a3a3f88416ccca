#pragma once

#include "base/files.h"
#include "core/picture.h"

namespace nnpipe {

/*
 * Decodes JPEG or PNG to the pixels that OpenCV's imread() gives, upright by its Exif tag.
 * GStreamer's decoders give others, which alone moves a detector's mAP by up to a point.
 */
Picture readPicture(const Path &path);

/* The indices of a palette PNG, or the values of a grey one. */
Mask readMask(const Path &path);

/* For other decoders. `file` is the content that the picture was decoded from. */
constexpr size_t kLargestPictureFile = size_t{256} << 20;
Picture uprightByExif(Picture picture, const std::string &file);
[[noreturn]] void refusePicture(const Path &path, const char *cause);

std::string encodePng(const Picture &picture);
/* The quality is from 1 to 100. */
std::string encodeJpeg(const Picture &picture, int quality);

} // namespace nnpipe

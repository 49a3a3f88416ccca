#pragma once

#include "app/runtime/frame.h"
#include "pictures/picture_file.h"

namespace nnpipe {

/* As readPicture(), but a file with another extension is decoded by GStreamer. */
Picture readPictureOfAnyFormat(const Path &path);

/* The frame has to be RGB. */
Picture pictureOf(const app::Frame &frame);

} // namespace nnpipe

#pragma once

#include <optional>
#include <string>

#include <gst/gst.h>

#include "core/orientation.h"

/* GStreamer's decoders of pictures ignore Exif data, and pass over damaged files in silence. */
namespace nnpipe {

/* If the element is such a decoder, makes it tag each picture, and note those that are damaged. */
void watchPictureDecoder(GstElement *element);

/* GStreamer's image-orientation for Exif's number, which is from 1 to 8. */
const char *tagOfExif(int orientation);

/* What the frame's own file said. A tag may overtake a frame, as it does in videorate. */
std::optional<Orientation> exifOrientationOf(GstBuffer *frame);

/* Lets a writable frame say the same, for a pipeline to which no tag goes. */
void setOrientationOf(GstBuffer *frame, const Orientation &orientation);

/* At the end of this decoder's stream: whether that was one picture, which lacked its end. */
bool hasReadCutPicture(GstElement *decoder);

/* At the end of the stream that arrives at this pad: a sentence about its damaged files, if any. */
std::string describeDamagedPictures(GstPad *sink);

} // namespace nnpipe

#pragma once

#include "model/model.h"

/*
 * Which settings recognition and the decoders read. Each is given only those, so that a change of
 * any other setting cannot outdate a match or a decoder. A new setting of theirs must be listed in
 * decoder_settings.cpp.
 */
namespace nnpipe {

PostprocessSettings settingsForRecognition(const PostprocessSettings &all);
/* It leaves out the threshold, which is passed with each frame. */
PostprocessSettings settingsForDecoder(const PostprocessSettings &all);

/* Whether all that recognition or a decoder reads has the same values, wherever they were set. */
bool decodeAlike(const PostprocessSettings &a, const PostprocessSettings &b);

} // namespace nnpipe

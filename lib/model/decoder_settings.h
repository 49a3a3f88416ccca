#pragma once

#include "decode/settings.h"

/*
 * Which settings recognition and the decoders read. Each is given only those, so that a change of
 * any other setting cannot outdate a match or a decoder. A new setting that recognition reads must
 * be listed in decoder_settings.cpp.
 */
namespace nnpipe {

DecodeSettings settingsForRecognition(const DecodeSettings &all);
/* It leaves out the threshold, which is passed with each frame. */
DecodeSettings settingsForDecoder(DecodeSettings all);

} // namespace nnpipe

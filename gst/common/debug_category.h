#pragma once

#include <gst/gst.h>

#include "config/keys.h"

namespace nnpipe {

/*
 * The debug category of the section's element, which has the element's name. LOG has one line for
 * each frame, DEBUG has what happens to some frames, and INFO what is settled for a stream. Never
 * log a property's text, which may hold a password.
 */
GstDebugCategory *debugCategory(Section section);

} // namespace nnpipe

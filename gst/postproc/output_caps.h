#pragma once

#include "gst/common/handles.h"

/*
 * nnpostproc passes a frame on as it is if it can. Otherwise it converts the frame, always into
 * system memory, and changes as little as it must: first the format, and then the size.
 */
namespace nnpipe {

/* Both have the best first. They are not yet limited to the pads' templates. */
CapsPtr outputsFor(const GstCaps *input);
CapsPtr inputsFor(const GstCaps *output);

/* Fixed caps that also say that frames may have an overlay for the sink to draw. */
CapsPtr withOverlayFeature(const GstCaps *caps);
/* Whether downstream names such caps, and does not merely take any. */
bool asksForOverlay(GstPad *source, GstCaps *marked);

/* Fixed caps from those offered, or empty ones. */
CapsPtr chooseNearest(GstCaps *input, GstCaps *offered);

} // namespace nnpipe

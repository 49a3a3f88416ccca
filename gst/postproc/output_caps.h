#pragma once

#include "gst/common/handles.h"

/* nnpostproc's negotiation: change nothing if possible, else the format, and only then the size. */
namespace nnpipe {

/* What the other pad can have, in that order of preference. */
CapsPtr alternativesTo(const GstCaps *caps);

/* The fixed caps among `offered` that are the least change from `input`. */
CapsPtr chooseNearest(const GstCaps *input, GstCaps *offered);

} // namespace nnpipe

#pragma once

#include "decode/arrangement.h"
#include "decode/candidate.h"

namespace nnpipe {

/* Gives the detection the mask and outlines of its candidate, in pixels of the frame. */
void addInstanceMask(const Arrangement &arrangement, const Tensors &outputs,
                     const Candidate &candidate, const Geometry &geometry, Detection &detection);

} // namespace nnpipe

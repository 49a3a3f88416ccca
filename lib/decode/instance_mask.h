#pragma once

#include "decode/candidate.h"
#include "decode/output_layout.h"

namespace nnpipe {

/* Gives the detection the mask and outlines of its candidate, in pixels of the frame. */
void addInstanceMask(const OutputLayout &outputLayout, const Tensors &outputs,
                     const Candidate &candidate, const InputMapping &mapping, Detection &detection);

/* Through the centres of the cells at its outer edges. */
std::vector<Polygon> outlinesOf(const ClassMap &mask);

} // namespace nnpipe

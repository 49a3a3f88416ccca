#pragma once

#include <string>
#include <vector>

#include "decode/arrangement.h"
#include "decode/candidate.h"

/* Each says why a detector's outputs cannot be right and which setting to look at, or is empty. */
namespace nnpipe {

std::string nonsenseInBoxes(const Head &head, const std::vector<Candidate> &placed, Size input);

/* `scores` is the range of the model's numbers, before any activation. */
std::string nonsenseInScores(const Head &head, const ValueRange &scores);

/* The range of a part's valid rows in all blocks. */
ValueRange rangeOf(const Arrangement &arrangement, const Tensors &outputs, Part part);
/* The same for the parts that make up a score. */
ValueRange rangeOfScores(const Arrangement &arrangement, const Tensors &outputs);

} // namespace nnpipe

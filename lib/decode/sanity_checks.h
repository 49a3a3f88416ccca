#pragma once

#include <string>
#include <vector>

#include "decode/candidate.h"
#include "decode/output_layout.h"

/* Each says why a detector's outputs cannot be right and which setting to look at, or is empty. */
namespace nnpipe {

std::string checkBoxes(const Head &head, const std::vector<Candidate> &placed, Size input);

/* `scores` is the range of the model's numbers, before any activation. */
std::string checkScores(const Head &head, const ValueRange &scores);

/* The range of a part's valid rows in all blocks. */
ValueRange rangeOf(const OutputLayout &outputLayout, const Tensors &outputs, Part part);
/* The same for the parts that make up a score. */
ValueRange rangeOfScores(const OutputLayout &outputLayout, const Tensors &outputs);

} // namespace nnpipe

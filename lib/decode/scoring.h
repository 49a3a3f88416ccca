#pragma once

#include <vector>

#include "decode/candidate.h"
#include "decode/output_layout.h"

namespace nnpipe {

struct Thresholds {
    float score = 0;
    float objectness = 0;
};

/* The rows that reach the thresholds, each with its best class and no box yet. */
std::vector<Candidate> scoreRows(const Head &head, const OutputLayout &outputLayout,
                                 const Tensors &outputs, Thresholds least);

/* Each row's greatest value among the columns, as it is stored. NaN never wins. */
std::vector<float> rowMaxima(const Tensors &outputs, const Columns &columns, size_t rows);

/* A score or an objectness from the model's number, for an activation other than softmax. */
float activate(const Head &head, float value);

} // namespace nnpipe

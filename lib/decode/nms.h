#pragma once

#include <vector>

#include "decode/candidate.h"
#include "decode/settings.h"

namespace nnpipe {

/* The best `most` candidates, best first. One that overlaps a better one by over `iou` is dropped.
 */
std::vector<Candidate> nonMaxSuppression(std::vector<Candidate> candidates, Suppression suppression,
                                         float iou, size_t most);

} // namespace nnpipe

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/class_filter.h"
#include "core/results.h"

namespace nnpipe {

/* Copies the excluded detections whose class is not among those chosen. */
std::vector<Detection> copyOtherClasses(const Findings &findings, const ClassFilter &chosen);

/*
 * Takes out of `others` those that show the same object as one of `chosen`. For each of `chosen`,
 * it gives the best of them, if that has the higher score.
 */
std::vector<std::optional<Classification>> takeRivals(std::span<const Detection> chosen,
                                                      std::vector<Detection> &others);

} // namespace nnpipe

#pragma once

#include <optional>

#include "decode/settings.h"

namespace nnpipe {

/* Whether the label is empty, or a word such as "background". */
bool namesNothing(const std::string &label);

/*
 * What to add to a class id to find its label, if the counts are equal or differ only by a
 * background that one side plainly has. `background` is the model's, or kNoBackground if not known.
 */
std::optional<int> findLabelOffset(const Labels &labels, size_t classes, int background);

/* What to do when there is no such offset. */
const char *remedyForCount(size_t labels, size_t classes);

} // namespace nnpipe

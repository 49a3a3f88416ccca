#pragma once

#include <string>

#include "config/description.h"

namespace nnpipe {

/*
 * A commented description for a file in `folder`. What is `stated` is written out, as are the
 * decoder, the threshold and the pre-processing. The rest of `resolved` is shown in comments.
 */
std::string writeDescription(const Path &model, const Path &folder, const Description &stated,
                             const Description &resolved);

} // namespace nnpipe

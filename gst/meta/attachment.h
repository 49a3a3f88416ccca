#pragma once

#include "gst/common/handles.h"
#include "gst/meta/metas.h"

namespace nnpipe {

/*
 * Puts results on a writable buffer in our form and the standard ones, in place of earlier ones.
 * Their frame lies at `place` in the buffer's. `last` says that no later element will do this
 * again.
 */
void attachResults(GstBuffer *buffer, FrameResults results, const Box &place, Size frame, bool last,
                   std::shared_ptr<const BorderingScalers> scalers);

} // namespace nnpipe

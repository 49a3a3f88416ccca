#pragma once

#include <gst/gst.h>

#include "gst/meta/meta_utils.h"

namespace nnpipe {

/*
 * Writes the predictions into a writable buffer's GstAnalyticsRelationMeta, in builds that have it.
 * Entries cannot be removed, so a meta with only the `earlier` ones of ours is made anew, and one
 * that others have written is added to only the `last` time. Returns `earlier` for the next call.
 */
size_t writeAnalytics(GstBuffer *buffer, const Predictions &predictions, const PixelMapper &pixels,
                      size_t earlier, bool last);

} // namespace nnpipe

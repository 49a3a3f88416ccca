#include "gst/meta/attachment.h"

#include "gst/meta/analytics_meta.h"
#include "gst/meta/region_metas.h"

namespace nnpipe {

void attachResults(GstBuffer *buffer, FrameResults results, const Box &place, Size frame, bool last,
                   std::shared_ptr<const BorderingScalers> scalers)
{
    const PixelMapper pixels = {Transform::between(Box::of(results.frame), place), frame};
    writeRegions(buffer, results, pixels);
    const size_t entries =
        writeAnalytics(buffer, results, pixels, ResultsMeta::get(buffer).analyticsEntries, last);
    ResultsMeta::set(buffer, {std::make_shared<const FrameResults>(std::move(results)), place,
                              frame, entries, std::move(scalers)});
}

} // namespace nnpipe

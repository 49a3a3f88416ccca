#include "zones/zone_analytics.h"

#include <utility>

namespace nnpipe {

void ZoneAnalytics::update(const PostprocessSettings &settings, const FrameStamp &stamp,
                           Results &results)
{
    const bool continues = stamp.continues(std::exchange(last_, stamp));
    if (!settings.counts())
        return;
    if (resetRequested_.exchange(false) || !counter_ || !counter_->isFor(settings))
        counter_.emplace(settings, warn_);
    counter_->update(results, stamp.time, continues);
}

} // namespace nnpipe

#include "watch.h"

#include <utility>

#include "config/watch_check.h"

namespace nnpipe {

FrameStamp Watch::stamp(GstBuffer *frame, Size size)
{
    return clock_.stamp(size, GST_BUFFER_PTS_IS_VALID(frame)
                                  ? std::optional(StreamTime(GST_BUFFER_PTS(frame)))
                                  : std::nullopt);
}

std::vector<Box> Watch::update(const PostprocessSettings &settings, const FrameStamp &stamp,
                               Results &results)
{
    const bool continues = stamp.continues(std::exchange(last_, stamp));
    if (!results.partial && results.status != Status::Failed && labelSets_ != results.labelSets) {
        labelSets_ = results.labelSets;
        examineWatch(settings,
                     {results.labelSets, results.detections.has_value(), results.external,
                      results.trackMemory.has_value()},
                     warn_);
    }

    zones_.update(settings, stamp, results);
    return settings.blurs() ? veil_.cover(results, *settings.blur, stamp.time, continues)
                            : std::vector<Box>();
}

} // namespace nnpipe

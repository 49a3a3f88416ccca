#pragma once

#include <gst/gst.h>

#include "core/description.h"
#include "core/error.h"
#include "core/results.h"
#include "privacy/veil.h"
#include "stream/stream_clock.h"
#include "zones/zone_analytics.h"

namespace nnpipe {

/* Applies `zones`, `lines` and `blur` to one stream. It belongs to the streaming thread. */
class Watch
{
public:
    explicit Watch(Notify warn) : warn_(std::move(warn)) {}

    /* For a frame that no nnpreproc has stamped. */
    FrameStamp stamp(GstBuffer *frame, Size size);
    void beginEpoch() { clock_.beginEpoch(); }

    /* Adds counts and events to the results, and returns the parts of their frame to blur. */
    std::vector<Box> update(const PostprocessSettings &settings, const FrameStamp &stamp,
                            Results &results);
    ZoneAnalytics &zones() { return zones_; }

private:
    const Notify warn_;
    StreamClock clock_;
    FrameStamp last_;
    ZoneAnalytics zones_{warn_};
    Veil veil_;
    /* Those against which the settings' classes have been checked. */
    std::optional<std::vector<std::shared_ptr<const Labels>>> labelSets_;
};

} // namespace nnpipe

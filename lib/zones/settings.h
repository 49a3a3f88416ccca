#pragma once

#include <memory>

#include "core/class_limits.h"
#include "core/zone_spec.h"
#include "track/settings.h"

namespace nnpipe {

/* Four points of the picture, and where they lie on the ground. */
struct GroundSpec {
    std::vector<Point> points;
    std::vector<Point> positions;

    bool operator==(const GroundSpec &) const = default;
};

/* Per stream: which detections are left out, before they are tracked. */
struct FilterSettings {
    Setting<std::shared_ptr<const ZoneSpecs>> ignore;
    Setting<std::shared_ptr<const ClassLimits>> limits;

    bool operator==(const FilterSettings &) const = default;
};

/* Per stream: what is counted. Counting follows tracks, and reads their settings too. */
struct ZoneSettings : TrackSettings {
    /* The word `none` gives null, to undo a weaker source's. */
    Setting<std::shared_ptr<const ZoneSpecs>> zones;
    Setting<std::shared_ptr<const ZoneSpecs>> lines;
    Setting<std::string> countsFile;
    Setting<std::chrono::milliseconds> interval;
    Setting<std::shared_ptr<const GroundSpec>> ground;

    bool counts() const { return *zones || *lines; }
    bool needsTracks() const { return counts() || *ground; }
    bool operator==(const ZoneSettings &) const = default;
};

} // namespace nnpipe

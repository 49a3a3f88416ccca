#pragma once

#include <deque>
#include <unordered_map>

#include "core/frame_stamp.h"
#include "zones/point_layouts.h"
#include "zones/settings.h"

namespace nnpipe {

/* Applies the setting `ground` to one stream. One thread may use it at a time. */
class GroundTracker
{
public:
    /* Gives each detection whose foot is in view its position, and along a track its speed. */
    void update(const GroundSpec &ground, const FrameStamp &stamp, PointLayouts &layouts,
                FrameResults &results);

    /* Gives each event what the last second has shown of its object. */
    void addToEvents(std::vector<Event> &events) const;

private:
    struct Sample {
        StreamTime time;
        Point position;
    };

    /* Oldest first. */
    using Path = std::deque<Sample>;

    static void extend(Path &path, const Sample &sample);
    static std::optional<float> speedOf(const Path &path);

    GroundSpec ground_;
    FrameStamp last_;
    /* By track id. */
    std::unordered_map<uint64_t, Path> paths_;
};

} // namespace nnpipe

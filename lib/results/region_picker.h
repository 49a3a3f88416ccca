#pragma once

#include <map>

#include "core/results.h"
#include "schedule/inference_request.h"
#include "track/appearance_sampler.h"

namespace nnpipe {

/* The part of the frame that is cut out for a detection. It is empty if there is none. */
Rect regionAround(const Box &box, const CropSettings &settings, Size frame, double pixelAspect = 1);

/* Chooses the earlier detections that a second model runs on. It serves one stream. */
class RegionPicker
{
public:
    struct Region {
        uint64_t parent;
        Box parentBox;
        Rect rect;
        /* It points into the results that the choice was made from. */
        const Detection *detection = nullptr;
        float visibility = 1;
    };

    struct Choice {
        /* Every detection that the settings select. */
        std::vector<uint64_t> subjects;
        /* Those of them to run on now. */
        std::vector<Region> due;
    };

    RegionPicker(CropSettings settings, MessageCallback warn);

    /* If set, and `region-reuse` is not, it chooses only the crops that the tracker needs. */
    void setTracksByAppearance(bool tracks) { tracksByAppearance_ = tracks; }
    /* For how long a result stands for its track. */
    StreamTime reuse() const;

    /* It selects only detections whose centre is in the area. */
    Choice choose(const FrameResults &earlier, const FrameStamp &stamp, const Rect &area);
    /* Notes that the region is being inferred, and gives its crop's token. */
    std::shared_ptr<const void> take(const Region &region, const FrameStamp &stamp);

private:
    struct Visit {
        StreamTime time;
        std::weak_ptr<const void> pendingToken;
    };

    bool leavesChoiceToSampler() const { return tracksByAppearance_ && !settings_.regionReuse; }
    std::vector<Region> dueAmong(std::vector<Region> regions, const FrameResults &earlier,
                                 const FrameStamp &stamp);
    StreamTime lastVisitOf(const Region &region) const;
    void check(const FrameResults &earlier);
    void collect(const Predictions &predictions, const Box &area,
                 std::vector<const Detection *> &found) const;

    const CropSettings settings_;
    const MessageCallback warn_;
    /* The earlier models' labels and whether they detect, as last checked. */
    std::optional<std::pair<std::vector<std::shared_ptr<const Labels>>, bool>> checked_;
    FrameStamp last_;
    /* By the parent's object id. */
    std::map<uint64_t, Visit> visits_;
    bool tracksByAppearance_ = false;
    AppearanceSampler sampler_;
};

} // namespace nnpipe

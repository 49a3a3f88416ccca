#pragma once

#include <map>
#include <optional>

#include "core/examination.h"
#include "model/postprocessor.h"
#include "stream/pass.h"
#include "track/tracker.h"

namespace nnpipe {

/* What one model last found in the whole frame, and where those things are now. */
class Scene
{
public:
    struct Rules {
        /* Whether detections get track ids. */
        bool tracks = false;
        /* Whether frames may come that have no result of their own. */
        bool live = false;
        /* How many trios come before this one. */
        unsigned stage = 0;
        /* Whether a `blur` acts on the results. */
        bool blurs = false;
        /* Whether zones or lines do. */
        bool counts = false;
    };

    /* Decodes a pass that is done. */
    void take(const Pass &pass, Postprocessor &postprocessor, const Rules &rules);
    /* Decodes the last pass again, after the settings have changed. */
    void retake(Postprocessor &postprocessor, const Rules &rules);

    /* The time of the frame that the findings are from, if there are any. */
    std::optional<StreamTime> time() const;
    /* The findings, with each detection where it is expected in this frame. */
    Findings at(const FrameStamp &stamp) const;
    /* Null if there are no findings. */
    std::shared_ptr<const Inspection> inspection() const;

    /* Drops the findings and keeps the tracks. */
    void blank() { latest_.reset(); }
    /* Drops both. After reset(), ids count from 1 again. */
    void forget();
    void reset();

private:
    struct Latest {
        /* It has its crops only if they may have to be decoded again. */
        Pass pass;
        Findings findings;
        /* The tracker's key for each of `detections`, and then of `overLimit`. */
        std::vector<uint64_t> keys;
        std::shared_ptr<const Inspection> inspection;
    };

    /* A track's last sighting that reached the threshold. */
    struct Proof {
        float score = 0;
        StreamTime time;
    };

    void follow(Latest &latest, const Postprocessor &postprocessor, const Rules &rules);

    std::optional<Latest> latest_;
    std::optional<Tracker> tracker_;
    /* The model whose classes the tracks have. */
    std::weak_ptr<const Model> tracked_;
    /* By key. Once the threshold is raised above its proof, a track's weak sightings are left out.
     */
    std::map<uint64_t, Proof> proofs_;
    uint64_t untracked_ = 0;
};

} // namespace nnpipe

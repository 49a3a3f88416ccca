#pragma once

#include <map>
#include <optional>

#include "core/detector_coverage.h"
#include "model/postprocessor.h"
#include "schedule/inference_request.h"
#include "track/tracker.h"

namespace nnpipe {

/* What one model last found in the whole frame, and where those things are now. */
class FrameResultCache
{
public:
    struct Rules {
        /* Whether detections get track ids. */
        bool tracks = false;
        /* Whether frames may come that have no result of their own. */
        bool live = false;
        /* How many model stages come before this one. */
        unsigned stage = 0;
        /* Whether a `blur` acts on the results. */
        bool blurs = false;
        /* Whether zones or lines do. */
        bool counts = false;
    };

    /* Decodes a request that is done. */
    void take(const InferenceRequest &request, Postprocessor &postprocessor, const Rules &rules);
    /* Decodes the last request again, after the settings have changed. */
    void retake(Postprocessor &postprocessor, const Rules &rules);

    /* The time of the frame that the predictions are from, if there are any. */
    std::optional<StreamTime> time() const;
    /* The predictions, with each detection where it is expected in this frame. */
    Predictions at(const FrameStamp &stamp) const;
    /* Null if there are no predictions. */
    std::shared_ptr<const InferenceRecord> record() const;

    /* Drops the predictions and keeps the tracks. */
    void blank() { latest_.reset(); }
    /* Drops both. After reset(), ids count from 1 again. */
    void forget();
    void reset();

private:
    struct Latest {
        /* It has its crops only if they may have to be decoded again. */
        InferenceRequest request;
        Predictions predictions;
        /* The tracker's key for each of `detections`, and then of `overLimit`. */
        std::vector<uint64_t> keys;
        std::shared_ptr<const InferenceRecord> record;
    };

    /* What becomes of a detection once it has been tracked. */
    enum class Verdict {
        Kept,
        /* It is too weak to report, but shows that its track's object is still there. */
        Faint,
        Excluded,
    };

    /* Returns the faint detections. */
    std::vector<Detection> follow(Latest &latest, const Postprocessor &postprocessor,
                                  const Rules &rules);
    std::vector<TrackMatch> track(std::span<const Detection> all, const InferenceRequest &request,
                                  const Postprocessor &postprocessor, const Rules &rules);
    Verdict judge(Detection &detection, const TrackMatch &match, float threshold,
                  const Rules &rules);

    std::optional<Latest> latest_;
    std::optional<Tracker> tracker_;
    /* The model whose classes the tracks have. */
    std::weak_ptr<const Model> tracked_;
    /*
     * By key: a track's last score that reached the threshold. Once the threshold is raised above
     * that, its weak observations are left out.
     */
    std::map<uint64_t, std::optional<float>> proofs_;
    uint64_t untracked_ = 0;
};

} // namespace nnpipe

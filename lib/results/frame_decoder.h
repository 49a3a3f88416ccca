#pragma once

#include "model/postprocessor.h"
#include "results/prediction_feed.h"
#include "schedule/inference_request.h"

namespace nnpipe {

/* What will be done with a model's detections, which decides how many of them are decoded. */
struct DecodeRules {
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

/* Decodes the requests of a model that sees the whole frame or its tiles. */
class FrameDecoder
{
public:
    /* Unset if the model's detections need no tracker. */
    static std::optional<TrackingRules> trackingRules(const Postprocessor &postprocessor,
                                                      const DecodeRules &rules);

    /*
     * Decodes a request that is done, and records all that it found for `blur`. If the detections
     * are to get track ids, they include some below the threshold, which tracking removes.
     */
    StampedPredictions decode(const InferenceRequest &request, Postprocessor &postprocessor,
                              const DecodeRules &rules);
    /* Decodes the last request again, if it is still in use, after the settings have changed. */
    std::optional<StampedPredictions> decodeAgain(Postprocessor &postprocessor,
                                                  const DecodeRules &rules);

    /* The time of the last request's frame, and its record. Both are empty after forget(). */
    std::optional<StreamTime> time() const;
    std::shared_ptr<const InferenceRecord> record() const { return record_; }
    void forget();

private:
    /* It has its crops only if they may have to be decoded again. */
    std::optional<InferenceRequest> last_;
    std::shared_ptr<const InferenceRecord> record_;
    uint64_t detections_ = 0;
};

} // namespace nnpipe

#pragma once

#include <map>

#include "results/frame_decoder.h"

namespace nnpipe {

/* What a second model last found in each of the first one's detections. */
class RegionResultCache
{
public:
    /* Decodes a request that is done. */
    void take(const InferenceRequest &request, Postprocessor &postprocessor,
              const DecodeRules &rules);
    /* Decodes what it remembers again, after the settings have changed. */
    void retake(Postprocessor &postprocessor, const DecodeRules &rules);

    /* Forgets what was found in frames before this time. */
    void expire(StreamTime oldest);

    /* Nests the predictions in their parents, and moves them along. False if there were none. */
    bool nestIn(Predictions &earlier, const InferenceRequest &request) const;
    /* What is known of an earlier detection that is at `box` now. Null if nothing is. */
    std::shared_ptr<const InferenceRecord> recordIn(uint64_t parent, const Box &box) const;

private:
    struct Memory {
        Crop crop;
        StreamTime time;
        std::shared_ptr<const void> frameToken;
        Predictions predictions;
        std::shared_ptr<const InferenceRecord> record;

        void decode(Postprocessor &postprocessor, const DecodeRules &rules);
    };

    /* By the parent's object id. */
    std::map<uint64_t, Memory> memories_;
};

} // namespace nnpipe

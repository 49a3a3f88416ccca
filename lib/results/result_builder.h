#pragma once

#include "results/frame_result_cache.h"
#include "results/region_result_cache.h"
#include "results/result_ttl.h"
#include "results/trails.h"

namespace nnpipe {

/*
 * Makes each frame's results for one model stage: from the frame's own request if it has one, and
 * otherwise from earlier ones. One thread may use it at a time.
 */
class ResultBuilder
{
public:
    /* What the model stages after this one do with its results. */
    struct LaterNeeds {
        /* This one's own settings may overrule that. */
        bool tracks = false;
        bool counts = false;
        bool blurs = false;
    };

    /* `own` overrides what each model's description says. */
    ResultBuilder(const PostprocessSettings &own, MessageCallback warn, MessageCallback inform);

    /* The change also applies to results that are being carried. */
    void configure(const PostprocessSettings &own);
    void setLaterNeeds(const LaterNeeds &needs) { later_ = needs; }

    /* `results` holds what the model stages before this one found. */
    void add(const InferenceMetaData &metaData, FrameResults &results);

    /* The own settings, over those of the last frame's model. */
    const PostprocessSettings &settings() const { return postprocessor_.settings(); }

private:
    void assemble(const InferenceMetaData &metaData, FrameResults &results);
    void follow(const FrameStamp &stamp);
    void take(const InferenceRequest &request, const FrameResultCache::Rules &rules);
    void addFrameResults(const InferenceMetaData &metaData, FrameResults &results);
    void addRegionResults(const InferenceMetaData &metaData, FrameResults &results);
    void addExamination(const InferenceMetaData &metaData,
                        std::shared_ptr<const InferenceRecord> ofFrame,
                        FrameResults &results) const;

    Postprocessor postprocessor_;
    LaterNeeds later_;
    bool reconfigured_ = false;

    FrameStamp now_;
    /* Whether the last request that ended was lost with its worker or server. */
    bool failing_ = false;
    ResultTtl resultTtl_;
    FrameResultCache frameCache_;
    RegionResultCache regionCache_;
    Trails trails_;
};

} // namespace nnpipe

#pragma once

#include "results/configured_model.h"
#include "results/frame_decoder.h"
#include "results/region_result_cache.h"
#include "results/result_ttl.h"

namespace nnpipe {

/*
 * Decodes the requests of one model stage, and decides how long a result stays valid for frames
 * that have none of their own. One thread may use it at a time.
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
    void setCodeContext(std::shared_ptr<const CodeContext> context)
    {
        postprocessor_.setCodeContext(std::move(context));
    }
    void setLaterNeeds(const LaterNeeds &needs) { later_ = needs; }
    void setBlurDemands(const std::vector<BlurDemand> &demands)
    {
        reconfigured_ |= postprocessor_.setBlurDemands(demands);
    }

    /*
     * `results` holds what the model stages before this one found. It gets this stage's status,
     * labels and coverage, and what was found in regions, nested in their detections. What was
     * found in the whole frame is returned, to be tracked and then merged into `results`.
     */
    PredictionFeed decode(const InferenceMetaData &metaData, FrameResults &results);

    /* The own settings, over those of the last frame's model. */
    const PostprocessSettings &settings() const { return postprocessor_.settings(); }

private:
    void build(const InferenceMetaData &metaData, FrameResults &results, PredictionFeed &feed);
    void noteFailure(const InferenceMetaData &metaData, FrameResults &results);
    void follow(const FrameStamp &stamp);
    void take(const InferenceRequest &request, const DecodeRules &rules, PredictionFeed &feed);
    void chooseShown(const InferenceMetaData &metaData, FrameResults &results,
                     PredictionFeed &feed);
    void addRegionResults(const InferenceMetaData &metaData, FrameResults &results);
    void addCoverage(const InferenceMetaData &metaData,
                     std::shared_ptr<const InferenceRecord> ofFrame, FrameResults &results) const;

    Postprocessor postprocessor_;
    std::shared_ptr<const ConfiguredModel> configured_;
    LaterNeeds later_;
    bool reconfigured_ = false;

    FrameStamp now_;
    /* Whether the last request that ended was lost with its worker or server. */
    bool failing_ = false;
    ResultTtl resultTtl_;
    FrameDecoder frameDecoder_;
    RegionResultCache regionCache_;
};

} // namespace nnpipe

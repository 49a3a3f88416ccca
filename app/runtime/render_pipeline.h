#pragma once

#include "app/runtime/output_pipeline.h"

namespace nnpipe::app {

/* One flow, from where it leaves its inference pipeline: it scales, draws and hands frames to its
 * output. */
class RenderPipeline
{
public:
    /* The sink is null for a flow with no output. */
    RenderPipeline(RenderPlan plan, std::shared_ptr<const InputPipeline> source,
                   std::shared_ptr<OutputPipeline> sink, Context &context);

    void start();
    /* Takes the size and the style of a plan that is otherwise the same. True if the style is new.
     */
    bool adjust(const RenderPlan &plan);
    /* Shows that the flow has failed. Unless that is `forGood`, the output waits for a new one. */
    void leaveTile(bool forGood);
    /* It is thread-safe. */
    void stop();

    /* From the inference pipeline's thread. */
    void take(Frame frame);
    void end();

    const RenderPlan &plan() const { return plan_; }
    const std::shared_ptr<OutputPipeline> &sink() const { return sink_; }
    const std::shared_ptr<OutputPipeline::Tile> &tile() const { return tile_; }
    const FlowStats &flowStats() const { return tile_->flowStats; }
    uint64_t dropped() const
    {
        return flowStats().dropped + (frameSrc_ ? frameSrc_->dropped() : 0);
    }
    /* The frames that it has taken, and that have neither reached the output nor been dropped. */
    uint64_t framesUnderWay() const;
    /* Null if there is nothing to scale or draw. */
    const Pipeline *pipeline() const { return pipeline_.get(); }
    bool hasFailed() const { return pipeline_ && pipeline_->failure(); }
    Clock::time_point began() const { return began_; }

private:
    void deliver(Frame frame);
    void endTile();

    const RenderPlan plan_;
    const Context &context_;
    const std::shared_ptr<OutputPipeline> sink_;
    const std::shared_ptr<OutputPipeline::Tile> tile_;
    Clock::time_point began_;
    std::atomic<uint64_t> taken_ = 0;
    /* The caps after its scaler, and their element. */
    std::string size_;
    GstElement *sizeFilter_ = nullptr;
    /* The settings that it draws with, and their element. */
    std::vector<Property> style_;
    GstElement *painter_ = nullptr;
    std::shared_ptr<FrameSrc> frameSrc_;
    std::unique_ptr<Pipeline> pipeline_;
};

} // namespace nnpipe::app

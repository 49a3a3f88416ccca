#include "app/runtime/render_pipeline.h"

#include "app/plan/live_settings.h"
#include "app/runtime/element_maker.h"

namespace nnpipe::app {

RenderPipeline::RenderPipeline(RenderPlan plan, std::shared_ptr<const InputPipeline> source,
                               std::shared_ptr<OutputPipeline> sink, Context &context)
    : plan_(std::move(plan)), context_(context), sink_(std::move(sink)),
      tile_(std::make_shared<OutputPipeline::Tile>(std::move(source)))
{
    if (plan_.elements.empty())
        return;
    pipeline_ = std::make_unique<Pipeline>("branch-" + plan_.label, context);
    pipeline_->shareClock(context.began);
    frameSrc_ = tile_->source->makeFrameSrc(*pipeline_);
    GstElement *last = frameSrc_->element();
    for (const ElementSpec &node : plan_.elements) {
        last = pipeline_->append({node}, last);
        if (node.text == "nnpostproc") {
            style_ = liveSettingsFor(node).properties;
            painter_ = last;
        }
        if (node.kind != ElementSpec::Kind::Caps)
            continue;
        size_ = node.text;
        sizeFilter_ = last;
        /* After adjust(), a frame that is already scaled still passes. */
        setProperty(last, {"caps-change-mode", "delayed"});
    }
    const auto take = [this](Frame frame) {
        deliver(std::move(frame));
        return true;
    };
    pipeline_->deliver(last, {take, [this] { endTile(); }});
}

void RenderPipeline::start()
{
    began_ = Clock::now();
    if (pipeline_)
        pipeline_->start();
}

bool RenderPipeline::adjust(const RenderPlan &plan)
{
    bool restyled = false;
    for (const ElementSpec &node : plan.elements) {
        if (node.kind == ElementSpec::Kind::Caps && std::exchange(size_, node.text) != node.text)
            setProperty(sizeFilter_, {"caps", size_});
        if (node.text == "nnpostproc")
            restyled = changeSettings(painter_, style_, liveSettingsFor(node).properties);
    }
    return restyled;
}

void RenderPipeline::leaveTile(bool forGood)
{
    if (sink_)
        sink_->failTile(*tile_, forGood);
}

void RenderPipeline::stop()
{
    if (sink_)
        sink_->releaseTile(*tile_);
    if (pipeline_)
        pipeline_->stop();
}

uint64_t RenderPipeline::framesUnderWay() const
{
    const uint64_t gone = flowStats().frames + dropped();
    return std::max(taken_.load(), gone) - gone;
}

void RenderPipeline::take(Frame frame)
{
    taken_++;
    if (frameSrc_)
        frameSrc_->push(std::move(frame));
    else
        deliver(std::move(frame));
}

void RenderPipeline::end()
{
    if (frameSrc_)
        frameSrc_->end();
    else
        endTile();
}

void RenderPipeline::deliver(Frame frame)
{
    if (sink_)
        sink_->accept(*tile_, std::move(frame));
    else
        tile_->flowStats.countArrival(frame.buffer.get(), context_);
}

/* An end of stream also follows an error, after which the flow may be tried again. */
void RenderPipeline::endTile()
{
    if (sink_ && !hasFailed())
        sink_->endTile(*tile_);
}

} // namespace nnpipe::app

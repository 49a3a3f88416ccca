#include "app/branch.h"

#include "app/element_maker.h"
#include "app/live_settings.h"

namespace nnpipe::app {

Branch::Branch(BranchPlan plan, std::shared_ptr<const Source> source, std::shared_ptr<Sink> sink,
               Context &context)
    : plan_(std::move(plan)), sink_(std::move(sink)),
      tile_(std::make_shared<Sink::Tile>(std::move(source)))
{
    if (plan_.chain.empty())
        return;
    pipeline_ = std::make_unique<Pipeline>("branch-" + plan_.label, context.console);
    pipeline_->shareClock(context.began);
    inlet_ = tile_->source->makeInlet(*pipeline_);
    GstElement *last = inlet_->element();
    for (const Node &node : plan_.chain) {
        last = pipeline_->append({node}, last);
        if (node.text == "nnpostproc") {
            style_ = liveSettingsFor(node).properties;
            painter_ = last;
        }
        if (node.kind != Node::Kind::Caps)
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

void Branch::start()
{
    began_ = Clock::now();
    if (pipeline_)
        pipeline_->start();
}

bool Branch::adjust(const BranchPlan &plan)
{
    bool restyled = false;
    for (const Node &node : plan.chain) {
        if (node.kind == Node::Kind::Caps && std::exchange(size_, node.text) != node.text)
            setProperty(sizeFilter_, {"caps", size_});
        if (node.text == "nnpostproc")
            restyled = changeSettings(painter_, style_, liveSettingsFor(node).properties);
    }
    return restyled;
}

void Branch::leaveTile(bool forGood)
{
    if (sink_)
        sink_->failTile(*tile_, forGood);
}

void Branch::stop()
{
    if (sink_)
        sink_->releaseTile(*tile_);
    if (pipeline_)
        pipeline_->stop();
}

uint64_t Branch::framesUnderWay() const
{
    const uint64_t gone = meter().frames + dropped();
    return std::max(taken_.load(), gone) - gone;
}

void Branch::take(Frame frame)
{
    taken_++;
    if (inlet_)
        inlet_->push(std::move(frame));
    else
        deliver(std::move(frame));
}

void Branch::end()
{
    if (inlet_)
        inlet_->end();
    else
        endTile();
}

void Branch::deliver(Frame frame)
{
    if (sink_)
        sink_->accept(*tile_, std::move(frame));
    else
        tile_->meter.countArrival(frame.buffer.get());
}

/* An end of stream also follows an error, after which the flow may be tried again. */
void Branch::endTile()
{
    if (sink_ && !hasFailed())
        sink_->endTile(*tile_);
}

} // namespace nnpipe::app

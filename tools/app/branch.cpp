#include "app/branch.h"

#include "app/element_maker.h"

namespace nnpipe::app {

Branch::Branch(BranchPlan plan, std::shared_ptr<const Source> source, std::shared_ptr<Sink> sink,
               Context &context)
    : plan_(std::move(plan)), sink_(std::move(sink)),
      tile_(std::make_shared<Sink::Tile>(std::move(source)))
{
    if (plan_.chain.empty())
        return;
    pipeline_ = std::make_unique<Pipeline>("branch-" + plan_.label, context.console);
    inlet_ = tile_->source->makeInlet(*pipeline_);
    GstElement *last = inlet_->element();
    for (const Node &node : plan_.chain) {
        last = pipeline_->append({node}, last);
        if (node.kind != Node::Kind::Caps)
            continue;
        size_ = node.text;
        sizeFilter_ = last;
        /* After resize(), a frame that is already scaled still passes. */
        setProperty(last, {"caps-change-mode", "delayed"});
    }
    const auto take = [this](Frame frame) {
        deliver(std::move(frame));
        return true;
    };
    pipeline_->deliver(last, {take, [this] { endTile(false); }});
}

void Branch::start()
{
    began_ = Clock::now();
    if (pipeline_)
        pipeline_->start();
}

void Branch::resize(const BranchPlan &plan)
{
    for (const Node &node : plan.chain) {
        if (node.kind == Node::Kind::Caps && std::exchange(size_, node.text) != node.text)
            setProperty(sizeFilter_, {"caps", size_});
    }
}

void Branch::stop(bool failed)
{
    endTile(failed);
    if (pipeline_)
        pipeline_->stop();
}

void Branch::take(Frame frame)
{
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
        endTile(false);
}

void Branch::deliver(Frame frame)
{
    if (sink_)
        sink_->accept(*tile_, std::move(frame));
    else
        tile_->meter.countArrival(frame.buffer.get());
}

void Branch::endTile(bool failed)
{
    if (sink_)
        sink_->endTile(*tile_, failed);
}

} // namespace nnpipe::app

#include "stream/feeder.h"

#include "stream/tiles.h"

namespace nnpipe {

Feeder::Feeder(std::shared_ptr<const Model> model, const InputPlan &plan, const Notify &warn)
    : model_(std::move(model)), shape_(plan.shape), settings_(plan.settings),
      preprocessor_(plan.spec)
{
    if (settings_.regions)
        picker_.emplace(settings_, warn);
}

Feeder::Order Feeder::plan(const FrameStamp &stamp, const Rect &visible, const Results &earlier)
{
    Order order{{model_, shape_, stamp}};
    if (picker_) {
        RegionPicker::Choice choice = picker_->choose(earlier, stamp);
        order.pass.coverage = Coverage::Regions;
        order.pass.subjects = std::move(choice.subjects);
        order.pass.reuse = picker_->reuse();
        order.cuts = std::move(choice.due);
        return order;
    }

    Rect area = visible;
    if (settings_.area) {
        const Rect stated = areaOf(settings_, stamp.size);
        area = stated.intersected(visible).empty() ? stated : stated.intersected(visible);
    }
    const Size grid = settings_.tiles.valueOr({1, 1});
    const bool tiled = grid != Size{1, 1};
    if (tiled) {
        order.pass.coverage = Coverage::Tiles;
        for (const Rect &tile :
             tilesOf(area, grid, settings_.tileOverlap.valueOr(kDefaultTileOverlap)))
            order.cuts.push_back({.rect = tile});
    }
    if (!tiled || !*settings_.tilesOnly)
        order.cuts.push_back({.rect = area});
    return order;
}

void Feeder::fill(Order &order, const Image &image, const Rect &frame)
{
    Pass &pass = order.pass;
    for (const RegionPicker::Region &cut : order.cuts) {
        Crop &crop = pass.crops.emplace_back(Inference{model_, shape_}, cut.parent, cut.parentBox);
        if (picker_)
            crop.receipt = picker_->take(cut, pass.stamp);

        Inference &inference = crop.inference;
        inference.input = model_->allocateInput(shape_);
        Geometry &geometry = inference.geometry;
        geometry =
            preprocessor_.run(image, cut.rect.shifted(frame.x, frame.y), *inference.input.storage);
        geometry.frame = frame.size();
        geometry.source = geometry.source.shifted(-frame.x, -frame.y);
    }
    pass.state = pass.crops.empty() ? Pass::State::Done : Pass::State::Prepared;
}

} // namespace nnpipe

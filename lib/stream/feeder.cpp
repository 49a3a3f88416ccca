#include "stream/feeder.h"

#include <utility>

#include "config/sidecar.h"
#include "core/examination.h"
#include "stream/tiles.h"

namespace nnpipe {

namespace {

std::shared_ptr<const SearchScope> scopeOf(const PreprocessSettings &settings)
{
    auto scope = std::make_shared<SearchScope>();
    /* Only the user may leave a part of the frame out of a `blur`. */
    if (settings.area && !isFromSidecar(settings.area))
        scope->area = Box::of(*settings.area);
    if (settings.regions)
        scope->regions = *settings.regions;
    scope->regionMargin = *settings.regionMargin;
    scope->regionSquare = *settings.regionSquare;
    return scope;
}

} // namespace

Feeder::Feeder(std::shared_ptr<const Model> model, const InputPlan &plan, const Notify &warn)
    : model_(std::move(model)), plan_(plan), scope_(scopeOf(plan.settings)), shape_(plan.shape),
      preprocessor_(plan.spec)
{
    if (plan.settings.regions)
        picker_.emplace(plan.settings, warn);
    if (*plan.settings.motionGate)
        gate_.emplace(plan.settings.motionThreshold.valueOr(kDefaultMotionThreshold));
}

Feeder::Order Feeder::plan(const FrameStamp &stamp, const Rect &visible, const Results &earlier)
{
    Order order{{.model = model_, .shape = shape_, .stamp = stamp, .scope = scope_}};
    if (picker_) {
        RegionPicker::Choice choice = picker_->choose(earlier, stamp);
        order.pass.coverage = Coverage::Regions;
        order.pass.subjects = std::move(choice.subjects);
        order.pass.reuse = picker_->reuse();
        order.cuts = std::move(choice.due);
        return order;
    }

    const PreprocessSettings &settings = plan_.settings;
    Rect area = visible;
    if (settings.area) {
        const Rect stated = areaOf(settings, stamp.size);
        area = stated.intersected(visible).empty() ? stated : stated.intersected(visible);
    }
    if (std::exchange(area_, area).size() != area.size())
        fitTo(area.size());
    order.pass.shape = shape_;
    if (gate_)
        order.pass.reuse =
            std::chrono::milliseconds(settings.motionRefresh.valueOr(kDefaultMotionRefresh));

    const Size grid = settings.tiles.valueOr({1, 1});
    const bool tiled = grid != Size{1, 1};
    if (tiled) {
        order.pass.coverage = Coverage::Tiles;
        for (const Rect &tile :
             tilesOf(area, grid, settings.tileOverlap.valueOr(kDefaultTileOverlap)))
            order.cuts.push_back({.rect = tile});
    }
    if (!tiled || !*settings.tilesOnly)
        order.cuts.push_back({.rect = area});
    return order;
}

void Feeder::fitTo(Size picture)
{
    InputSpec spec = plan_.spec;
    spec.size = fittedSize(*model_, plan_, picture);
    if (std::exchange(shape_.size, spec.size) != spec.size)
        preprocessor_ = Preprocessor(spec);
}

bool Feeder::markIfStill(Order &order, const Image &image, const Rect &frame)
{
    Pass &pass = order.pass;
    if (!gate_ || gate_->hasMoved(image, area_.shifted(frame.x, frame.y)) ||
        !pass.stamp.continues(inferred_) || pass.stamp.time - inferred_.time >= pass.reuse)
        return false;
    pass.state = Pass::State::Still;
    order.cuts.clear();
    return true;
}

void Feeder::fill(Order &order, const Image &image, const Rect &frame)
{
    Pass &pass = order.pass;
    if (gate_)
        gate_->remember();
    inferred_ = pass.stamp;
    if (!order.cuts.empty())
        pass.frameToken = std::make_shared<const char>();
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

#include "results/input_builder.h"

#include <utility>

#include "config/sidecar.h"
#include "core/detector_coverage.h"
#include "results/region_alignment.h"
#include "results/tiles.h"

namespace nnpipe {

namespace {

std::shared_ptr<const SearchScope> scopeOf(const PreprocessSettings &settings)
{
    auto scope = std::make_shared<SearchScope>();
    if (settings.regions)
        scope->regions = *settings.regions;
    scope->regionMargin = *settings.regionMargin;
    scope->regionSquare = *settings.regionSquare;
    return scope;
}

} // namespace

InputBuilder::InputBuilder(std::shared_ptr<const Model> model, const InputPlan &plan,
                           const MessageCallback &warn)
    : model_(std::move(model)), plan_(std::make_shared<const InputPlan>(plan)),
      scope_(scopeOf(plan.settings)), shape_(plan.shape), preprocessor_(plan.spec),
      preparedSize_(plan.spec.size)
{
    if (plan.settings.regions)
        picker_.emplace(plan.settings, warn);
    if (*plan.settings.motionGate)
        gate_.emplace(plan.settings.motionThreshold.valueOr(kDefaultMotionThreshold));
}

void InputBuilder::setTracked(bool tracked)
{
    if (picker_)
        picker_->setTracksByAppearance(tracked && plan_->match &&
                                       plan_->match->family->task == Task::Embedding);
}

Rect InputBuilder::placeArea(Size frame)
{
    const Setting<Rect> &stated = plan_->settings.area;
    if (!stated)
        return Rect::of(frame);
    const DrawnArea drawn = {*stated, areaDrawnOn_.value_or(frame)};
    const Rect area = areaOf(plan_->settings, drawn.drawnOn, frame);
    /* Only the user may leave a part of the frame out of a `blur`. */
    const auto narrowed = stated.isFromSidecar() ? std::nullopt : std::optional(Box::of(area));
    if (scope_->area != narrowed || scope_->drawnArea != drawn) {
        auto scope = std::make_shared<SearchScope>(*scope_);
        scope->area = narrowed;
        scope->drawnArea = drawn;
        scope_ = std::move(scope);
    }
    return area;
}

InputBuilder::CropPlan InputBuilder::plan(const FrameStamp &stamp, const Rect &visible,
                                          const FrameResults &earlier)
{
    const Rect stated = placeArea(stamp.size);
    CropPlan cropPlan{
        {.model = model_, .shape = shape_, .stamp = stamp, .scope = scope_, .plan = plan_}};
    if (picker_) {
        RegionPicker::Choice picked = picker_->choose(earlier, stamp, stated);
        cropPlan.request.cropMode = CropMode::Regions;
        cropPlan.request.subjects = std::move(picked.subjects);
        cropPlan.request.reuse = picker_->reuse();
        for (const RegionPicker::Region &region : picked.due)
            cropPlan.cuts.push_back(
                {region, alignmentOf(*region.detection, *plan_, stamp.size, stamp.display)});
        return cropPlan;
    }

    const PreprocessSettings &settings = plan_->settings;
    Rect area = visible;
    if (settings.area)
        area = stated.intersected(visible).empty() ? stated : stated.intersected(visible);
    if ((area_.size() != area.size() || display_ != stamp.display) && !plan_->sizesEachCrop())
        shape_.size = fittedSize(*model_, *plan_, area.size(), stamp.display);
    area_ = area;
    display_ = stamp.display;
    cropPlan.request.shape = shape_;
    if (gate_)
        cropPlan.request.reuse =
            std::chrono::milliseconds(settings.motionRefresh.valueOr(kDefaultMotionRefresh));

    /* Its columns and rows are those of the upright picture. */
    const Size grid = stamp.display.orientation.apply(settings.tiles.valueOr({1, 1}));
    const bool tiled = grid != Size{1, 1};
    if (tiled) {
        cropPlan.request.cropMode = CropMode::Tiles;
        for (const Rect &tile :
             tilesOf(area, grid, settings.tileOverlap.valueOr(kDefaultTileOverlap)))
            cropPlan.cuts.push_back({{.rect = tile}});
    }
    if (!tiled || !*settings.tilesOnly)
        cropPlan.cuts.push_back({{.rect = area}});
    return cropPlan;
}

bool InputBuilder::markIfStill(CropPlan &cropPlan, FrameSource &source, const Rect &frame)
{
    InferenceRequest &request = cropPlan.request;
    const Rect area = area_.shifted(frame.x, frame.y);
    if (!gate_ ||
        gate_->hasMoved(
            grayRange_.applyTo(source.image(std::array{area}), frame, statedGrayRange()), area) ||
        !request.stamp.continues(inferred_) || request.stamp.time - inferred_.time >= request.reuse)
        return false;
    request.state = InferenceRequest::State::Still;
    cropPlan.cuts.clear();
    return true;
}

void InputBuilder::fill(CropPlan &cropPlan, FrameSource &source, const Rect &frame)
{
    InferenceRequest &request = cropPlan.request;
    if (gate_)
        gate_->remember();
    inferred_ = request.stamp;
    if (!cropPlan.cuts.empty())
        request.frameToken = std::make_shared<const char>();
    std::optional<Image> ranged;
    const auto image = [&]() -> const Image & {
        if (ranged)
            return *ranged;
        std::vector<Rect> parts;
        parts.reserve(cropPlan.cuts.size());
        for (const Cut &cut : cropPlan.cuts)
            parts.push_back(cut.warp ? frame : cut.rect.shifted(frame.x, frame.y));
        return ranged.emplace(grayRange_.applyTo(source.image(parts), frame, statedGrayRange()));
    };
    for (const Cut &cut : cropPlan.cuts) {
        Crop &crop =
            request.crops.emplace_back(Inference{model_, shape_}, cut.parent, cut.parentBox);
        if (picker_)
            crop.pendingToken = picker_->take(cut, request.stamp);

        crop.visibility = cut.visibility;

        InputMapping &mapping = crop.inference.mapping;
        if (cut.warp) {
            const Picture upright = warped(image(), frame, *cut.warp);
            const InputSpec spec = allocateInput(crop.inference, upright.size, {});
            mapping = preprocessorFor(spec).run(upright.image(), Rect::of(upright.size),
                                                *crop.inference.input.memory);
            mapping.source = cut.rect;
        } else {
            const DisplayGeometry &display = request.stamp.display;
            const Rect part = cut.rect.shifted(frame.x, frame.y);
            const InputSpec spec = allocateInput(crop.inference, part.size(), display);
            TensorMemory &tensor = *crop.inference.input.memory;
            const auto onDevice = source.preprocessOnDevice(spec, part, tensor, display);
            mapping =
                onDevice ? *onDevice : preprocessorFor(spec).run(image(), part, tensor, display);
            mapping.source = mapping.source.shifted(-frame.x, -frame.y);
        }
        mapping.frame = frame.size();
    }
    request.state =
        request.crops.empty() ? InferenceRequest::State::Done : InferenceRequest::State::Prepared;
}

InputSpec InputBuilder::allocateInput(Inference &inference, Size part,
                                      const DisplayGeometry &display) const
{
    if (plan_->sizesEachCrop())
        inference.ownSize = fittedSize(*model_, *plan_, part, display);
    const InputShape shape = inference.shapeOfInput();
    inference.input = model_->allocateInput(shape);
    InputSpec spec = plan_->spec;
    spec.size = shape.size;
    return spec;
}

Preprocessor &InputBuilder::preprocessorFor(const InputSpec &spec)
{
    if (std::exchange(preparedSize_, spec.size) != spec.size)
        preprocessor_ = Preprocessor(spec);
    return preprocessor_;
}

} // namespace nnpipe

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
    /* Only the user may leave a part of the frame out of a `blur`. */
    if (settings.area && !settings.area.isFromSidecar())
        scope->area = Box::of(*settings.area);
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

InputBuilder::CropPlan InputBuilder::plan(const FrameStamp &stamp, const Rect &visible,
                                          const FrameResults &earlier)
{
    CropPlan cropPlan{
        {.model = model_, .shape = shape_, .stamp = stamp, .scope = scope_, .plan = plan_}};
    if (picker_) {
        RegionPicker::Choice picked = picker_->choose(earlier, stamp);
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
    if (settings.area) {
        const Rect stated = areaOf(settings, stamp.size);
        area = stated.intersected(visible).empty() ? stated : stated.intersected(visible);
    }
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

bool InputBuilder::markIfStill(CropPlan &cropPlan, const Image &image, const Rect &frame)
{
    InferenceRequest &request = cropPlan.request;
    if (!gate_ ||
        gate_->hasMoved(grayRange_.applyTo(image, frame, statedGrayRange()),
                        area_.shifted(frame.x, frame.y)) ||
        !request.stamp.continues(inferred_) || request.stamp.time - inferred_.time >= request.reuse)
        return false;
    request.state = InferenceRequest::State::Still;
    cropPlan.cuts.clear();
    return true;
}

void InputBuilder::fill(CropPlan &cropPlan, const Image &image, const Rect &frame)
{
    InferenceRequest &request = cropPlan.request;
    if (gate_)
        gate_->remember();
    inferred_ = request.stamp;
    if (!cropPlan.cuts.empty())
        request.frameToken = std::make_shared<const char>();
    const Image ranged = grayRange_.applyTo(image, frame, statedGrayRange());
    for (const Cut &cut : cropPlan.cuts) {
        Crop &crop =
            request.crops.emplace_back(Inference{model_, shape_}, cut.parent, cut.parentBox);
        if (picker_)
            crop.pendingToken = picker_->take(cut, request.stamp);

        crop.visibility = cut.visibility;

        InputMapping &mapping = crop.inference.mapping;
        if (cut.warp) {
            const Picture upright = warped(ranged, frame, *cut.warp);
            fillInput(crop.inference, upright.image(), Rect::of(upright.size), {});
            mapping.source = cut.rect;
        } else {
            fillInput(crop.inference, ranged, cut.rect.shifted(frame.x, frame.y),
                      request.stamp.display);
            mapping.source = mapping.source.shifted(-frame.x, -frame.y);
        }
        mapping.frame = frame.size();
    }
    request.state =
        request.crops.empty() ? InferenceRequest::State::Done : InferenceRequest::State::Prepared;
}

void InputBuilder::fillInput(Inference &inference, const Image &image, const Rect &part,
                             const DisplayGeometry &display)
{
    if (plan_->sizesEachCrop())
        inference.ownSize = fittedSize(*model_, *plan_, part.size(), display);
    const InputShape shape = inference.shapeOfInput();
    if (std::exchange(preparedSize_, shape.size) != shape.size) {
        InputSpec spec = plan_->spec;
        spec.size = shape.size;
        preprocessor_ = Preprocessor(spec);
    }
    inference.input = model_->allocateInput(shape);
    inference.mapping = preprocessor_.run(image, part, *inference.input.memory, display);
}

} // namespace nnpipe

#include "results/configured_model.h"

#include "results/input_builder.h"

namespace nnpipe {

PictureRunner::PictureRunner(const ConfiguredModel &configured)
    : configured_(configured), postprocessor_(configured.settings, {}, {})
{
}

Predictions PictureRunner::run(const Picture &picture, const Detection *parent)
{
    /* Of the settings for crops, only those that shape a region apply to a picture. */
    InputPlan plan = *configured_.plan;
    CropSettings &crops = plan.settings;
    crops = {.regionMargin = crops.regionMargin,
             .regionSquare = crops.regionSquare,
             .fit = crops.fit,
             .fitStep = crops.fitStep,
             .regionAlign = crops.regionAlign,
             .regionPoints = crops.regionPoints};
    FrameResults earlier(picture.size);
    if (parent) {
        crops.regions = {{{"all"}}, ""};
        earlier.detections = {*parent};
    }

    InputBuilder builder(configured_.model, plan, [](const std::string &) {});
    const Rect all = Rect::of(picture.size);
    InputBuilder::CropPlan cropPlan = builder.plan({picture.size}, all, earlier);
    ImageSource source(picture.image());
    builder.fill(cropPlan, source, all);
    Predictions found;
    for (const Crop &crop : cropPlan.request.crops)
        postprocessor_.decode(crop.inference.run(), found);
    return found;
}

} // namespace nnpipe

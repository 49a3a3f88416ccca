#include "model/input_checks.h"

#include <cmath>

#include "model/input_quantization.h"

namespace nnpipe {

void warnOfFewLevels(const Model &model, InputPlan &plan)
{
    constexpr float kFewestLevels = 16;
    const std::string file = model.file().string();
    const auto [black, white] = storedRange(plan.spec, 0);
    if (isInteger(plan.spec.type) && std::abs(white - black) < kFewestLevels)
        plan.warnings.push_back(fmt::format(
            "{}: with this mean and std, the input {} gets only the numbers {:.0f} to {:.0f}. "
            "Remove both to give it the plain pixels, or give its quantisation in input-tensors.",
            file, model.input().describe(), black, white));
}

void settleCoverage(const Model &model, InputPlan &plan)
{
    PreprocessSettings &settings = plan.settings;
    if (!settings.regions) {
        settings.regionMargin = {};
        settings.regionSquare = {};
    }
    const auto warnIfIdle = [&](const auto &setting, bool used, const char *needed) {
        if (*setting != 0 && !used)
            plan.warnings.push_back(
                fmt::format("{}: this does nothing unless '{}' is set.", setting.origin(), needed));
    };
    const bool tiled = settings.tiles.valueOr({1, 1}) != Size{1, 1};
    warnIfIdle(settings.tilesOnly, tiled, "tiles");
    for (const Setting<int> &setting :
         {settings.maxRegions, settings.regionMinSize, settings.regionReuse})
        warnIfIdle(setting, static_cast<bool>(settings.regions), "regions");
    if (!tiled)
        return;
    if (settings.regions)
        throw Error(ErrorKind::Settings,
                    "{}: regions cannot be cut into tiles. Remove this, or {}.",
                    settings.tiles.origin(), settings.regions.origin());
    if (plan.match && !givesDetections(plan.match->family->task))
        throw Error(ErrorKind::Settings,
                    "{}: only detections can be merged across tiles, and {} is of the {} family. "
                    "Remove 'tiles'.",
                    settings.tiles.origin(), model.file().string(), plan.match->family->name);
}

void settleAlignment(const Model &model, InputPlan &plan)
{
    constexpr Size kAlignedFace = {112, 112};
    const PreprocessSettings &settings = plan.settings;
    const std::string &origin =
        settings.regionPoints ? settings.regionPoints.origin() : settings.regionAlign.origin();
    if (settings.regionPoints->size() % 2 != 0 || settings.regionPoints->size() == 2)
        throw Error(ErrorKind::Settings, "{}: give x and y for each of two keypoints or more.",
                    origin);
    if (!settings.regions || !plan.match)
        return;

    /* Places in a turned crop would have to be turned back. */
    const Task task = plan.match->family->task;
    const bool givesPlaces =
        givesDetections(task) || task == Task::Segmentation || task == Task::Depth;
    RegionAlign usual = RegionAlign::Corners;
    if (settings.regionPoints || (task == Task::Embedding && plan.shape.size == kAlignedFace))
        usual = RegionAlign::Keypoints;
    else if (givesPlaces || task == Task::Raw || *settings.regionSquare)
        usual = RegionAlign::None;
    plan.alignment = settings.regionAlign.valueOr(usual);
    if (givesPlaces && plan.alignment != RegionAlign::None)
        throw Error(ErrorKind::Settings,
                    "{}: regions are aligned only for a model that gives classes, embeddings or "
                    "text, and {} is of the {} family. Remove this.",
                    origin, model.file().string(), plan.match->family->name);
}

void checkOwnSizes(const Model &model, const InputPlan &plan)
{
    const PreprocessSettings &settings = plan.settings;
    if (!settings.minSide && !*settings.widen)
        return;
    const std::string &origin =
        settings.minSide ? settings.minSide.origin() : settings.widen.origin();
    if (const Size fixed = model.inputShape(settings.layout).size;
        fixed.width > 0 || (settings.minSide && fixed.height > 0))
        throw Error(ErrorKind::Settings,
                    "{}: the input of {} is {}, whose size is not dynamic. Remove this.", origin,
                    model.file().string(), model.input().describe());
    if (plan.match && !plan.sizesEachCrop() && (settings.regions || settings.tiles))
        throw Error(ErrorKind::Settings,
                    "{}: the {} family needs one size for all regions and tiles. Remove this.",
                    origin, plan.match->family->name);
}

void checkGateAndFit(const Model &model, const PreprocessSettings &settings)
{
    if (*settings.motionGate && settings.regions)
        throw Error(ErrorKind::Settings,
                    "{}: this is for whole frames. For regions, set region-reuse.",
                    settings.motionGate.origin());
    if (!*settings.fit)
        return;
    if (const Size fixed = model.inputShape(settings.layout).size;
        fixed.width > 0 && fixed.height > 0)
        throw Error(ErrorKind::Settings,
                    "{}: the input of {} is {}, which has no open side. Export it with dynamic "
                    "axes, or remove this.",
                    settings.fit.origin(), model.file().string(), model.input().describe());
    if (settings.regions || settings.tiles.valueOr({1, 1}) != Size{1, 1} || settings.resizeTo ||
        *settings.resize == Resize::Crop)
        throw Error(ErrorKind::Settings,
                    "{}: this needs the whole picture in one input. Remove it, or regions, tiles "
                    "and any crop.",
                    settings.fit.origin());
}

void warnOfLabels(const Model &model, const PostprocessSettings &given, InputPlan &plan)
{
    const std::shared_ptr<const Labels> &own = *model.description().postprocess.labels;
    if (own && own->matched && given.labels && !given.labelOffset &&
        (*given.labels)->names.size() != own->names.size())
        plan.warnings.push_back(fmt::format("{}: there are {} labels, but the bundle's ids for {} "
                                            "are {}, so names may be wrong. Remove this, or "
                                            "give one for each of the model's own ids.",
                                            given.labels.origin(), (*given.labels)->names.size(),
                                            model.name(), own->names.size()));
}

} // namespace nnpipe

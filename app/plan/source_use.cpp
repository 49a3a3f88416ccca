#include "app/plan/source_use.h"

#include <algorithm>

#include "app/config/source_identity.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

/* For a flow with no model and no output. It shows that the camera still gives a picture. */
constexpr double kIdleRate = 0.5;

/* Where the input asks for its original stream, or nothing. */
std::optional<std::string> originalAskedAt(const InputConfig &input)
{
    if (input.stream.record)
        return input.stream.record->folder.origin();
    if (input.stream.save && input.stream.save->cutsClips())
        return input.stream.save->originalClips.origin();
    return std::nullopt;
}

/* Where a `blur` is set that applies to this camera, also as another input. */
std::optional<std::string> blurSetAt(const Plan &plan, const InputConfig &input)
{
    for (const InferencePlan &inference : plan.inferences) {
        if (!showSameCamera(plan.sources[inference.source].config, input))
            continue;
        if (inference.settings.blurs())
            return inference.settings.blur.origin();
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            if (modelStage.settings.postprocess.blurs())
                return modelStage.settings.postprocess.blur.origin();
        }
    }
    return std::nullopt;
}

/* 0 if it wants every frame. */
double rateWantedBy(const InferencePlan &inference, const InputConfig &input)
{
    const auto showsFrames = [](const RenderPlan &render) {
        return render.flow.output || render.flow.debug.mask != 0;
    };
    if (std::ranges::any_of(inference.renders, showsFrames) || !inference.clipEncoder.empty())
        return 0;
    double rate = inference.modelStages.empty() ? kIdleRate : 0;
    for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
        const Description &own = modelStage.settings;
        const bool last = &modelStage == &inference.modelStages.back();
        const PostprocessSettings after =
            layered(own, last ? input.stream.describe() : Description()).postprocess;
        const bool writesEachFrame =
            std::ranges::count(routesOf(after), Publish::Frames, &Route::publish) > 0;
        if (writesEachFrame || after.hasScript() ||
            !(own.inference.maxRate || own.preprocess.regions))
            return 0;
        if (!own.preprocess.regions)
            rate = std::max<double>(rate, *own.inference.maxRate);
    }
    return rate;
}

} // namespace

void settleSourceUse(Plan &plan)
{
    for (size_t index = 0; index < plan.sources.size(); index++) {
        SourcePlan &source = plan.sources[index];
        const InputConfig &input = source.config;
        if (originalAskedAt(input) && !blurSetAt(plan, input)) {
            const std::optional<SaveConfig> &save = input.stream.save;
            source.original = {input.mainStream ? undecodedRtsp(*input.mainStream) : ElementList(),
                               input.stream.record,
                               save && save->cutsClips() ? std::optional(save->before)
                                                         : std::nullopt};
        }

        std::vector<double> rates;
        for (const InferencePlan &inference : plan.inferences) {
            if (inference.source == index)
                rates.push_back(rateWantedBy(inference, input));
        }
        if (source.live && source.drops() && !input.frames && !rates.empty() &&
            std::ranges::min(rates) > 0)
            source.wantedRate = std::ranges::max(rates);
    }
}

void validateOriginals(const Plan &plan)
{
    for (const SourcePlan &source : plan.sources) {
        const InputConfig &input = source.config;
        const std::optional<std::string> asked = originalAskedAt(input);
        if (!asked && input.mainStream)
            throw Error(ErrorKind::Settings,
                        "{}: nothing uses this stream. Add 'record', or in 'save' add 'clip: true' "
                        "and 'clip-video: original'.",
                        input.mainStream.origin());
        if (!asked)
            continue;
        if (const std::optional<std::string> blur = blurSetAt(plan, input))
            throw Error(ErrorKind::Settings,
                        "{}: the camera's own stream would show what {} is to hide. Remove that or "
                        "'{}'. An output or annotated clips keep the blurred video.",
                        *asked, *blur, input.stream.record ? "record" : "clip-video");
        const bool isRaw = input.isPictures() || input.kind == SourceKind::TestPattern ||
                           input.kind == SourceKind::Libcamera ||
                           (input.kind == SourceKind::Camera && !input.format->starts_with("h26") &&
                            !input.format->starts_with("H26"));
        if (!source.endless || (isRaw && !input.mainStream))
            throw Error(ErrorKind::Settings,
                        "{}: the input '{}' {}, so it has no stream to keep. Give its flow an "
                        "output, or use annotated clips.",
                        *asked, input.name,
                        source.endless ? "is not H.264 or H.265" : "is not live or endless");
    }
}

} // namespace nnpipe::app

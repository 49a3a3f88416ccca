#include "eval/offline_runner.h"

#include "base/text.h"
#include "config/keys.h"
#include "model/postprocessor.h"
#include "preproc/preprocessor.h"

namespace nnpipe {

OfflineRunner::OfflineRunner(std::shared_ptr<const Model> model, const Description &given)
    : model_(std::move(model)), given_(given), plan_(planInput(*model_, given))
{
}

OfflineRunner OfflineRunner::changed(const Description &changes) const
{
    return {model_, layered(changes, given_)};
}

Inference OfflineRunner::blankInference() const
{
    return {.model = model_, .shape = plan_.shape, .input = model_->allocateInput(plan_.shape)};
}

OfflineRunner OfflineRunner::fittedTo(Size picture) const
{
    const Size size = fittedSize(*model_, plan_, picture);
    if (size == plan_.shape.size)
        return *this;
    Description fixed;
    fixed.preprocess.size = {size, "the picture's shape"};
    fixed.preprocess.fit = {false, "the picture's shape"};
    fixed.preprocess.widen = {false, "the picture's shape"};
    fixed.preprocess.resize = plan_.settings.resize;
    return changed(fixed);
}

Inference OfflineRunner::prepare(const Image &image) const
{
    InputSpec spec = plan_.spec;
    Inference inference = {model_, plan_.shape};
    inference.shape.size = spec.size = fittedSize(*model_, plan_, image.size);
    inference.input = model_->allocateInput(inference.shape);
    inference.mapping =
        Preprocessor(spec).run(image, Rect::of(image.size), *inference.input.memory);
    return inference;
}

FrameResults OfflineRunner::decode(const Inference &inference, const MessageCallback &warn) const
{
    FrameResults results{inference.mapping.frame};
    Postprocessor(given_.postprocess, warn, {}).decode(inference, results);
    return results;
}

bool OfflineRunner::isQuantized() const
{
    const auto &operators = model_->embedded().hints.operators;
    const auto quantizes = [](const std::string &type) {
        return containsAny(type, {"quantize", "qlinear"});
    };
    return model_->input().isQuantized() ||
           std::any_of(operators.begin(), operators.end(), quantizes);
}

std::string describeChanges(const Description &changes)
{
    std::vector<std::string> settings;
    for (const Key &key : allKeys()) {
        if (const Setting<std::string> value = key.show(changes))
            settings.push_back(fmt::format("{}={}", key.name, *value));
    }
    return join(settings, " ");
}

std::vector<Description> usualPreprocessings(bool triesColor, bool triesScaling)
{
    std::vector<Description> preprocessings;
    for (const ColorOrder color : {ColorOrder::Rgb, ColorOrder::Bgr}) {
        const bool rgb = color == ColorOrder::Rgb;
        const PreprocessDefaults::Normalisation imageNet = rgb ? kImageNetRgb : kImageNetBgr;
        for (const auto &normalisation :
             {kUnitPixels, kSignedPixels, imageNet, kBytePixels,
              PreprocessDefaults::Normalisation{imageNet.mean, {1, 1, 1}}}) {
            const PreprocessSettings all =
                PreprocessDefaults{normalisation, color}.asSettings("the photo");
            PreprocessSettings &preprocessing = preprocessings.emplace_back().preprocess;
            if (triesColor)
                preprocessing.color = all.color;
            if (!triesScaling)
                break;
            preprocessing.mean = all.mean;
            preprocessing.scale = all.scale;
        }
        if (!triesColor)
            break;
    }
    return preprocessings;
}

} // namespace nnpipe

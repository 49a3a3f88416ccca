#include "check/trial.h"

#include "config/keys.h"
#include "core/text.h"
#include "model/postprocessor.h"
#include "preproc/preprocessor.h"

namespace nnpipe {

Trial::Trial(std::shared_ptr<const Model> model, const Description &given)
    : model_(std::move(model)), given_(given), plan_(planInput(*model_, given))
{
}

Trial Trial::changed(const Description &changes) const
{
    return {model_, layered(changes, given_)};
}

Inference Trial::blankInference() const
{
    return {.model = model_, .shape = plan_.shape, .input = model_->allocateInput(plan_.shape)};
}

Inference Trial::prepare(const Image &image) const
{
    Inference inference = blankInference();
    inference.geometry =
        Preprocessor(plan_.spec).run(image, Rect::of(image.size), *inference.input.storage);
    return inference;
}

Results Trial::decode(const Inference &inference, const Notify &warn) const
{
    Results results{inference.geometry.frame};
    Postprocessor(given_.postprocess, warn, {}).decode(inference, results);
    return results;
}

bool Trial::isQuantized() const
{
    const auto &operators = model_->embedded().hints.operators;
    const auto quantizes = [](const std::string &type) {
        return mentions(type, {"quantize", "qlinear"});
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

std::vector<Description> usualFeedings(bool triesColor, bool triesScaling)
{
    std::vector<Description> feedings;
    for (const ColorOrder color : {ColorOrder::Rgb, ColorOrder::Bgr}) {
        const bool rgb = color == ColorOrder::Rgb;
        const Feeding::Normalisation imageNet = rgb ? kImageNetRgb : kImageNetBgr;
        for (const auto &normalisation : {kUnitPixels, kSignedPixels, imageNet, kBytePixels,
                                          Feeding::Normalisation{imageNet.mean, {1, 1, 1}}}) {
            const PreprocessSettings all = Feeding{normalisation, color}.asSettings("the photo");
            PreprocessSettings &feeding = feedings.emplace_back().preprocess;
            if (triesColor)
                feeding.color = all.color;
            if (!triesScaling)
                break;
            feeding.mean = all.mean;
            feeding.scale = all.scale;
        }
        if (!triesColor)
            break;
    }
    return feedings;
}

} // namespace nnpipe

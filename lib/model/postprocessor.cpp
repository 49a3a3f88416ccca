#include "model/postprocessor.h"

#include "core/detector_coverage.h"
#include "core/user_code.h"
#include "decode/families/family.h"
#include "decode/recognise/recognition.h"
#include "model/decoder_settings.h"

namespace nnpipe {

Postprocessor::Postprocessor(const PostprocessSettings &own, MessageCallback warn,
                             MessageCallback inform)
    : warn_(std::move(warn)), inform_(std::move(inform))
{
    configure(own);
}

void Postprocessor::configure(const PostprocessSettings &own)
{
    namedFamily(own);
    own_ = settings_ = own;
    ready_ = false;
}

bool Postprocessor::setBlurDemands(const std::vector<BlurDemand> &demands)
{
    if (demands == blurDemands_)
        return false;
    blurDemands_ = demands;
    ready_ = false;
    return true;
}

void Postprocessor::use(const std::shared_ptr<const Model> &model, const InputShape &shape)
{
    const bool sameInput = model == model_ && shape.size == inputSize_;
    if (ready_ && sameInput)
        return;
    ready_ = false;
    if (!sameInput)
        decoder_.reset();
    model_ = model;
    inputSize_ = shape.size;
    const PostprocessSettings described = model_->postprocessSettings({});
    modelThreshold_ = described.threshold;
    if (described.blur)
        describedBlur_ = described.blur;
    settings_ = model_->postprocessSettings(own_);
    settings_.blur.inherit(describedBlur_);

    /* A new decoder would forget what this one has learnt from frames, and warn again. */
    if (!decoder_ || settingsForDecoder(settings_) != decoderSettings_)
        replaceDecoder(shape);
    for (const auto &[classes, score] : blurDemands_) {
        if (classes.canMatch(settings_.labels->get()) && score < settings_.blurThreshold.valueOr(1))
            settings_.blurThreshold = {score, "a later nnpostproc"};
    }
    model_->keepDetectionsFor(settings_, std::min(family().threshold, lowestThreshold()));
    ready_ = true;
}

void Postprocessor::replaceDecoder(const InputShape &shape)
{
    decoder_.reset();
    classes_.reset();
    decoderSettings_ = settingsForDecoder(settings_);
    DecodeContext context = model_->decodeContext(shape, decoderSettings_);
    context.warn = warn_;
    context.inform = inform_;
    keepUserDecoder();
    context.openUserDecoder = [code = userDecoder_] { return code; };

    match_ = model_->family(shape, settings_);
    /* This throws the error that explains why there is no usable match. */
    if (!match_ || !match_->missingSetting.empty() || !match_->contradiction.empty())
        match_ =
            std::make_shared<const FamilyMatch>(recognise(context, model_->trialOutputs(shape)));
    decoder_ = match_->create(*match_->family, std::move(context));
    decoder_->warnImplausible(match_->contradiction);

    if (const std::string doubt = settings_.classes->unknownNameWarning({*settings_.labels});
        !doubt.empty() && warn_ && !codeFile_)
        warn_(fmt::format("{}: {}", settings_.classes.origin(), doubt));
}

void Postprocessor::keepUserDecoder()
{
    const Setting<std::string> &decoder = settings_.decoder;
    if (codeFile_ && codeFile_->path == *decoder)
        return;
    codeFile_.reset();
    userDecoder_.reset();
    if (!namesCodeFile(*decoder))
        return;
    userDecoder_ = model_->openUserDecoder(settings_, codeContext_);
    codeFile_ = userDecoder_->file();
}

void Postprocessor::decode(const Inference &inference, Predictions &predictions,
                           std::optional<float> least)
{
    use(inference.model, inference.shape);
    decoder_->setExhaustive(exhaustive_);
    decoder_->decode(inference.outputs, inference.mapping, predictions,
                     least.value_or(threshold()));
    if (!classes_)
        classes_ = std::make_shared<const DetectorClasses>(decoder_->classes());
}

float Postprocessor::thresholdFor(const Category &category) const
{
    return *settings_.limits ? (*settings_.limits)->thresholdFor(category, threshold())
                             : threshold();
}

float Postprocessor::lowestThreshold() const
{
    return *settings_.limits ? (*settings_.limits)->lowestThreshold(threshold()) : threshold();
}

void Postprocessor::dryRun(const std::shared_ptr<const Model> &model, const InputShape &shape)
{
    const Rect all = Rect::of(shape.size);
    Predictions predictions;
    decode({.model = model,
            .shape = shape,
            .mapping = {shape.size, all, shape.size, all},
            .outputs = model->trialOutputs(shape)},
           predictions);
}

} // namespace nnpipe

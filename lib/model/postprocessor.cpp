#include "model/postprocessor.h"

#include "core/detector_coverage.h"
#include "decode/recognise/recognition.h"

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
    decoder_.reset();
}

void Postprocessor::use(const std::shared_ptr<const Model> &model, const InputShape &shape)
{
    if (decoder_ && model == model_ && shape.size == inputSize_)
        return;
    decoder_.reset();
    classes_.reset();
    model_ = model;
    inputSize_ = shape.size;
    const PostprocessSettings described = model_->postprocessSettings({});
    modelThreshold_ = described.threshold;
    if (described.blur)
        describedBlur_ = described.blur;
    settings_ = model_->postprocessSettings(own_);
    settings_.blur.inherit(describedBlur_);

    DecodeContext context = model_->decodeContext(shape, settings_);
    context.warn = warn_;
    context.inform = inform_;
    /* The same evidence as nnpreproc had, so that the two agree on the family. */
    decoder_ = createDecoder(std::move(context), model_->blankOutputs(shape));

    if (const std::string doubt = settings_.classes->unknownNameWarning({*settings_.labels});
        !doubt.empty() && warn_)
        warn_(fmt::format("{}: {}", settings_.classes.origin(), doubt));
}

void Postprocessor::decode(const Inference &inference, Predictions &predictions,
                           std::optional<float> least)
{
    use(inference.model, inference.shape);
    decoder_->setExhaustive(exhaustive_);
    decoder_->decode(inference.outputs, inference.mapping, predictions, least);
    if (!classes_)
        classes_ = std::make_shared<const DetectorClasses>(decoder_->classes());
}

void Postprocessor::dryRun(const std::shared_ptr<const Model> &model, const InputShape &shape)
{
    const Rect all = Rect::of(shape.size);
    Predictions predictions;
    decode({model, shape, {shape.size, all, shape.size, all}, {}, model->blankOutputs(shape)},
           predictions);
}

} // namespace nnpipe

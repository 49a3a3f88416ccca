#include "model/postprocessor.h"

#include "decode/recognition.h"

namespace nnpipe {

Postprocessor::Postprocessor(const PostprocessSettings &own, Notify warn, Notify inform)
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

void Postprocessor::decode(const Inference &inference, Results &results)
{
    if (inference.failed) {
        results.status = Status::Failed;
        return;
    }
    const InputShape &shape = inference.shape;
    if (!decoder_ || inference.model != model_ || shape.size != inputSize_) {
        model_ = inference.model;
        inputSize_ = shape.size;
        settings_ = model_->postprocessSettings(own_);

        DecodeContext context = model_->decodeContext(shape, settings_);
        context.warn = warn_;
        context.inform = inform_;
        /* The same evidence as nnpreproc had, so that the two agree on the family. */
        decoder_ = createDecoder(std::move(context), model_->blankOutputs(shape));
    }
    decoder_->decode(inference.outputs, inference.geometry, results);
}

} // namespace nnpipe

#pragma once

#include <memory>

#include "decode/decoder.h"
#include "model/inference.h"

namespace nnpipe {

/* Decodes the inferences of one stream, following changes of model and of settings. */
class Postprocessor
{
public:
    /* `own` overrides what each model's description says. */
    Postprocessor(const PostprocessSettings &own, Notify warn, Notify inform);

    void configure(const PostprocessSettings &own);

    /* Adds the inference's results, in the pixels of the frame that it was made from. */
    void decode(const Inference &inference, Results &results);

    /* The own settings, over those of the last model that was decoded. */
    const PostprocessSettings &settings() const { return settings_; }

private:
    PostprocessSettings own_;
    PostprocessSettings settings_;
    Notify warn_;
    Notify inform_;
    std::shared_ptr<const Model> model_;
    Size inputSize_;
    std::unique_ptr<Decoder> decoder_;
};

} // namespace nnpipe

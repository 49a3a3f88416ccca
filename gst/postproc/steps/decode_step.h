#pragma once

#include "gst/postproc/step.h"
#include "results/result_builder.h"

namespace nnpipe {

/*
 * Decodes the outputs that nninfer attached to a frame, also those that are late. It notes all that
 * the model found for `blur`, and only then leaves out the classes that `classes` does not name.
 */
class DecodeStep final : public Step
{
public:
    explicit DecodeStep(StepContext &context);

    void process(StepFrame &frame) override;
    void configure(const PostprocessSettings &own) override { builder_.configure(own); }

private:
    void log(const InferenceMetaData &inference, const PredictionFeed &feed) const;

    ResultBuilder builder_;
};

} // namespace nnpipe

#pragma once

#include "core/picture.h"
#include "model/input_plan.h"
#include "model/postprocessor.h"

namespace nnpipe {

/* A model with all of a stream's settings for it. */
struct ConfiguredModel {
    std::shared_ptr<const Model> model;
    std::shared_ptr<const InputPlan> plan;
    PostprocessSettings settings;
};

/* Runs a stream's model on single pictures, outside the stream. */
class PictureRunner
{
public:
    explicit PictureRunner(const ConfiguredModel &configured);

    /* On the whole picture, or on the region of a detection in it. */
    Predictions run(const Picture &picture, const Detection *parent = nullptr);

private:
    const ConfiguredModel &configured_;
    Postprocessor postprocessor_;
};

} // namespace nnpipe

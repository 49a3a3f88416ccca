#pragma once

#include "core/picture.h"
#include "model/inference.h"
#include "model/input_plan.h"

namespace nnpipe {

/* A model with settings, run on single pictures by the code that the elements run. */
class OfflineRunner
{
public:
    OfflineRunner(std::shared_ptr<const Model> model, const Description &given);

    const Model &model() const { return *model_; }
    const Description &given() const { return given_; }
    const InputPlan &plan() const { return plan_; }

    /* The same model with these settings over this trial's. */
    OfflineRunner changed(const Description &changes) const;

    /* The same with the input's size fixed at that for this picture, if it follows the picture. */
    OfflineRunner fittedTo(Size picture) const;

    /* The picture's tensor and geometry. It has not run yet. */
    Inference prepare(const Image &image) const;
    Inference prepare(const Picture &picture) const { return prepare(picture.image()); }
    /* The same with a tensor whose content is undefined. */
    Inference blankInference() const;

    /* Throws if the outputs cannot be decoded. */
    FrameResults decode(const Inference &inference, const MessageCallback &warn = {}) const;

    /* Whether anything in the model is rounded to 8 bits, which makes runtimes disagree more. */
    bool isQuantized() const;

private:
    std::shared_ptr<const Model> model_;
    Description given_;
    InputPlan plan_;
};

/* The settings as they would be typed, such as "color=bgr std=255". */
std::string describeChanges(const Description &changes);

/* Every pair of a usual colour order and a usual scaling. One that is not tried is left unset. */
std::vector<Description> usualPreprocessings(bool triesColor, bool triesScaling);

} // namespace nnpipe

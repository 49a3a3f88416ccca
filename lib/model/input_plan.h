#pragma once

#include <memory>
#include <string>

#include "core/input_spec.h"
#include "decode/families/family.h"
#include "model/model.h"

namespace nnpipe {

/* How frames are to be fed to a model. */
struct InputPlan {
    InputShape shape;
    InputSpec spec;
    /* The same as settings, each with where it came from. */
    PreprocessSettings settings;
    /* How the outputs will be read. It is null if nnpostproc is going to refuse them. */
    std::shared_ptr<const FamilyMatch> match;
    /* For the user: what was not stated, and so taken from the model. Empty if nothing was. */
    std::string assumption;
    /* For the user: what is likely to be wrong. */
    std::vector<std::string> warnings;
    /* The error to give if the range or the colours are a guess. Tools may still try the plan. */
    std::string missingSetting;
    /* What turns a region upright, if its detection has that. */
    RegionAlign alignment = RegionAlign::None;

    /* Whether each crop has an input of its own size, which fittedSize() gives. */
    bool sizesEachCrop() const
    {
        return match && match->family->takesAnySize && (settings.minSide || *settings.widen);
    }
    void refuseGuesses() const;
};

/*
 * Settles every setting. The elements' own settings come first, then the model's description, its
 * metadata and its family's defaults. The post-processing settings only help to find the family.
 * It runs the model, which may compile it first, and `stop` ends that with a LostInference.
 */
InputPlan planInput(const Model &model, const Description &given, const std::stop_token &stop = {});

/* The input's size for a picture of this size. It is the plan's own, unless that says to fit it. */
Size fittedSize(const Model &model, const InputPlan &plan, Size picture,
                const DisplayGeometry &display = {});

/* Every setting that would be in force, each with where it came from. */
Description resolvedSettings(const Model &model, const Description &given, const InputPlan &plan);

} // namespace nnpipe

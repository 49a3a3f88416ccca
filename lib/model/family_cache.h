#pragma once

#include "decode/families/family.h"
#include "model/model.h"

namespace nnpipe {

/*
 * The one family that fits the model best, or null if there is none or a tie. The answer is kept
 * while the model is loaded, for this shape and the settings that recognition reads, so the input
 * plan and every decoder have the same match. It is thread-safe. The first call for a shape runs
 * the model, and `stop` ends that with a LostInference.
 */
std::shared_ptr<const FamilyMatch> familyOf(const Model &model, const InputShape &shape,
                                            const DecodeSettings &settings,
                                            const std::stop_token &stop = {});

} // namespace nnpipe

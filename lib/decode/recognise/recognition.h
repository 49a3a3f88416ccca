#pragma once

#include <memory>
#include <vector>

#include "decode/families/family.h"

namespace nnpipe {

const std::vector<Family> &allFamilies();

/* The family that `decoder` names or that `columns` implies, or null. A wrong name throws. */
const Family *namedFamily(const DecodeSettings &settings);

/* One for each family that serves the task and fits the shapes. */
std::vector<FamilyMatch> allMatches(const DecodeContext &context, const Tensors &outputs);

/* The matches that the settings allow and that no other beats. More than one means doubt. */
std::vector<FamilyMatch> bestMatches(const DecodeContext &context, const Tensors &outputs);

/* The one best match. If there is none or several, it throws, and names the key to set. */
FamilyMatch recognise(const DecodeContext &context, const Tensors &outputs);

std::unique_ptr<Decoder> createDecoder(DecodeContext context, const Tensors &outputs);

/* For outputs that are not what the family wants. */
Error misfitError(const Family &family, const DecodeContext &context, const Tensors &outputs);

} // namespace nnpipe

#pragma once

#include <utility>

#include "core/input_spec.h"
#include "model/model.h"

/* How pixels become the numbers of an integer input. */
namespace nnpipe {

/* The numbers that are stored for black and for white. */
std::pair<float, float> storedRange(const InputSpec &spec, size_t channel);

/* The quantisation that spreads the pixels over all that the input's type holds. */
Quantization plainPixels(const TensorInfo &input);

/*
 * Whether the usual normalisation fills only a part of the input's quantised range. Most
 * quantisations span exactly the pixels, which can then go in as they are. But fixed point may use
 * half of its range, and ImageNet's normalisation differs between channels.
 */
bool usesPartOfItsRange(const TensorInfo &input, const InputSpec &usual);

/* A mean of 0 and a std of 1 ask for the pixels, even where the real range could not hold them. */
bool asksForPlainPixels(const PreprocessSettings &own, const InputSpec &spec);

} // namespace nnpipe

#pragma once

#include "core/image.h"

namespace nnpipe {

/*
 * Replaces a part of the image by a smooth blend of a few mean colours. Unlike a Gaussian blur,
 * this cannot be undone, and it hides as much of a large face as of a small one.
 */
void blur(const Image &image, const Rect &pixels);

} // namespace nnpipe

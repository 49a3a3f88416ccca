#pragma once

#include <vector>

#include "core/image.h"

namespace nnpipe {

/*
 * Tells whether a picture differs from the last one that was inferred, by the mean brightness of
 * each cell of a coarse grid. Comparing with that one, and not with the frame before, lets slow
 * movement add up.
 */
class MotionGate
{
public:
    /* A cell has to change by more than `threshold` levels of 255. */
    explicit MotionGate(int threshold) : threshold_(threshold) {}

    /* It reads a few rows for each row of cells. `area` is inside the image and not empty. */
    bool hasMoved(const Image &image, const Rect &area);
    /* Later pictures are compared with the one that hasMoved() last saw. */
    void remember() { reference_ = latest_; }

private:
    int threshold_;
    std::vector<uint16_t> columns_;
    std::vector<uint8_t> latest_;
    std::vector<uint8_t> reference_;
};

} // namespace nnpipe

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/geometry.h"

namespace nnpipe {

/* Finds boxes by their centres, so that nothing has to compare every pair. */
class BoxIndex
{
public:
    explicit BoxIndex(std::span<const Box> boxes);

    /*
     * The indices of the boxes whose centres lie in an area, valid until the next call. Their
     * number is limited, which bounds the cost of a pile of boxes.
     */
    std::span<const size_t> within(const Box &area);

private:
    struct Entry {
        int row = 0;
        Point centre;
        size_t index = 0;
    };

    int rowOf(float y) const;

    float rowHeight_ = 1;
    /* By row, and from left to right in each. */
    std::vector<Entry> entries_;
    std::vector<size_t> found_;
};

} // namespace nnpipe

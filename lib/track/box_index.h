#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/geometry.h"

namespace nnpipe {

/*
 * A k-d tree of boxes by centre and size, so that nothing has to compare every pair. The more boxes
 * it has, the fewer a search gives, which keeps the cost of a dense crowd in step with its size.
 */
class BoxIndex
{
public:
    BoxIndex() = default;
    explicit BoxIndex(std::span<const Box> boxes);

    /*
     * The indices of the boxes whose centres lie in `area`, in order, and valid until the next
     * call. If there are too many, it gives those that are about the most like `like`. Of equal
     * boxes it prefers those around the index `near`.
     */
    std::span<const size_t> within(const Box &area, const Box &like, size_t near = 0);
    /* How many centres lie in the area. It stops counting at `most`. */
    size_t count(const Box &area, size_t most);

private:
    /* The centre, half the size, and a very small multiple of the index. */
    using Key = std::array<float, 5>;

    struct Entry {
        Key key;
        uint32_t index = 0;
        /* For the middle entry of a range that is split: on which axis, and where. */
        uint32_t axis = 0;
        float split = 0;
    };

    /* A range of entries, and about how far it is from what is wanted. */
    struct Cell {
        float distance;
        uint32_t first;
        uint32_t last;
    };

    static Key keyOf(const Box &box, size_t index);
    void build(size_t first, size_t last);
    void search(const Box &area, const Key &wanted, size_t most);

    std::vector<Entry> entries_;
    std::vector<Cell> open_;
    std::vector<size_t> found_;
};

} // namespace nnpipe

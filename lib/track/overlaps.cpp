#include "track/overlaps.h"

#include <numeric>

namespace nnpipe {

std::vector<std::pair<size_t, size_t>> overlappingPairs(std::span<const Box> boxes)
{
    constexpr size_t kMostNeighbours = 64;
    std::vector<size_t> order(boxes.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](size_t i) { return boxes[i].empty(); });
    std::ranges::stable_sort(order, {}, [&](size_t i) { return boxes[i].x1; });

    std::vector<std::pair<size_t, size_t>> pairs;
    for (size_t i = 0; i < order.size(); i++) {
        const Box &left = boxes[order[i]];
        const size_t end = std::min(order.size(), i + 1 + kMostNeighbours);
        for (size_t k = i + 1; k < end && boxes[order[k]].x1 < left.x2; k++) {
            if (!left.intersected(boxes[order[k]]).empty())
                pairs.emplace_back(order[i], order[k]);
        }
    }
    return pairs;
}

} // namespace nnpipe

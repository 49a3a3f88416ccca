#include "zones/box_index.h"

#include <cmath>
#include <utility>

namespace nnpipe {

BoxIndex::BoxIndex(std::span<const Box> boxes)
{
    if (boxes.empty())
        return;
    std::vector<float> heights;
    heights.reserve(boxes.size());
    for (const Box &box : boxes)
        heights.push_back(box.height());
    const auto median = heights.begin() + std::ssize(heights) / 2;
    std::ranges::nth_element(heights, median);
    rowHeight_ = std::max(*median, 1.0F);

    for (size_t i = 0; i < boxes.size(); i++)
        entries_.push_back({rowOf(boxes[i].centre().y), boxes[i].centre(), i});
    std::ranges::stable_sort(
        entries_, {}, [](const Entry &entry) { return std::pair(entry.row, entry.centre.x); });
}

int BoxIndex::rowOf(float y) const
{
    constexpr float kLastRow = 1e6;
    return static_cast<int>(std::clamp(std::floor(y / rowHeight_), -kLastRow, kLastRow));
}

std::span<const size_t> BoxIndex::within(const Box &area)
{
    constexpr size_t kMostFound = 256;
    const auto from = [&](int row) {
        return std::ranges::lower_bound(
            entries_, std::pair(row, area.x1), {},
            [](const Entry &entry) { return std::pair(entry.row, entry.centre.x); });
    };

    found_.clear();
    const int lastRow = rowOf(area.y2);
    auto entry = from(rowOf(area.y1));
    while (entry != entries_.end() && entry->row <= lastRow && found_.size() < kMostFound) {
        if (entry->centre.x < area.x1 || entry->centre.x > area.x2) {
            entry = from(entry->row + (entry->centre.x > area.x2 ? 1 : 0));
            continue;
        }
        if (entry->centre.y >= area.y1 && entry->centre.y <= area.y2)
            found_.push_back(entry->index);
        ++entry;
    }
    return found_;
}

} // namespace nnpipe

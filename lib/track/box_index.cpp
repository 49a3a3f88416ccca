#include "track/box_index.h"

#include <cmath>
#include <functional>

namespace nnpipe {

namespace {

constexpr size_t kLeafSize = 4;
/* A search gives this number divided by that of the boxes, but within the two limits below. */
constexpr size_t kComparisons = 60'000;
constexpr size_t kFewestFound = 12;
constexpr size_t kMostFound = 256;

} // namespace

BoxIndex::BoxIndex(std::span<const Box> boxes)
{
    entries_.reserve(boxes.size());
    for (size_t i = 0; i < boxes.size(); i++) {
        const Key key = keyOf(boxes[i], i);
        if (std::ranges::all_of(key, [](float value) { return std::isfinite(value); }))
            entries_.push_back({key, static_cast<uint32_t>(i)});
    }
    build(0, entries_.size());
}

BoxIndex::Key BoxIndex::keyOf(const Box &box, size_t index)
{
    constexpr float kIndexWeight = 1e-7F;
    return {box.centre().x, box.centre().y, box.width() / 2, box.height() / 2,
            kIndexWeight * static_cast<float>(index)};
}

void BoxIndex::build(size_t first, size_t last)
{
    if (last - first <= kLeafSize)
        return;
    const std::span<Entry> range = std::span(entries_).subspan(first, last - first);
    Key least = range[0].key;
    Key spread = least;
    for (const Entry &entry : range) {
        for (size_t axis = 0; axis < least.size(); axis++) {
            least[axis] = std::min(least[axis], entry.key[axis]);
            spread[axis] = std::max(spread[axis], entry.key[axis]);
        }
    }
    std::ranges::transform(spread, least, spread.begin(), std::minus());
    const auto axis = static_cast<uint32_t>(std::ranges::max_element(spread) - spread.begin());

    const size_t middle = (first + last) / 2;
    std::ranges::nth_element(range, range.begin() + static_cast<ptrdiff_t>(middle - first), {},
                             [axis](const Entry &entry) { return entry.key[axis]; });
    const float split = entries_[middle].key[axis];
    build(first, middle);
    build(middle, last);
    /* The halves have moved their entries, but no split of theirs is kept in this place. */
    entries_[middle].axis = axis;
    entries_[middle].split = split;
}

/* It takes the nearest cell first, and stops after the leaf in which it has found `most`. */
void BoxIndex::search(const Box &area, const Key &wanted, size_t most)
{
    const std::array<float, 2> from = {area.x1, area.y1};
    const std::array<float, 2> to = {area.x2, area.y2};
    found_.clear();
    open_.assign(1, {0, 0, static_cast<uint32_t>(entries_.size())});
    while (!open_.empty() && found_.size() < most) {
        std::ranges::pop_heap(open_, std::greater(), &Cell::distance);
        Cell cell = open_.back();
        open_.pop_back();
        while (cell.last - cell.first > kLeafSize) {
            const uint32_t middle = (cell.first + cell.last) / 2;
            const uint32_t axis = entries_[middle].axis;
            const float split = entries_[middle].split;
            const bool needsLow = axis >= from.size() || from[axis] <= split;
            const bool needsHigh = axis >= to.size() || to[axis] >= split;
            const bool goesLow = needsLow && (!needsHigh || wanted[axis] < split);
            if (needsLow && needsHigh) {
                open_.push_back({cell.distance + std::abs(wanted[axis] - split),
                                 goesLow ? middle : cell.first, goesLow ? cell.last : middle});
                std::ranges::push_heap(open_, std::greater(), &Cell::distance);
            }
            (goesLow ? cell.last : cell.first) = middle;
        }
        for (uint32_t i = cell.first; i < cell.last; i++) {
            if (area.contains({entries_[i].key[0], entries_[i].key[1]}))
                found_.push_back(entries_[i].index);
        }
    }
}

std::span<const size_t> BoxIndex::within(const Box &area, const Box &like, size_t near)
{
    search(area, keyOf(like, near),
           std::clamp(kComparisons / (entries_.size() + 1), kFewestFound, kMostFound));
    std::ranges::sort(found_);
    return found_;
}

size_t BoxIndex::count(const Box &area, size_t most)
{
    search(area, keyOf(area, 0), most);
    return std::min(found_.size(), most);
}

} // namespace nnpipe

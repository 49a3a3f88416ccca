#include "track/assignment.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace nnpipe {

std::span<const int> Assignment::solve(std::span<const Pairing> pairings, int rows, int columns)
{
    firstOfRow_.assign(rows + 1, 0);
    for (const Pairing &pairing : pairings)
        firstOfRow_[pairing.row + 1]++;
    std::partial_sum(firstOfRow_.begin(), firstOfRow_.end(), firstOfRow_.begin());
    chosen_.assign(rows, kNone);
    columns_.assign(columns, {});
    for (int row = 0; row < rows; row++)
        add(row, pairings);
    return chosen_;
}

/* Offers the columns of `row`, which would lose `base` in all by going without one. */
void Assignment::explore(int row, double base, int search, std::span<const Pairing> pairings)
{
    for (int i = firstOfRow_[row]; i < firstOfRow_[row + 1]; i++) {
        Column &column = columns_[pairings[i].column];
        const double distance = base - pairings[i].gain + column.price;
        if (column.search == search && (column.settled || column.distance <= distance))
            continue;
        column = {column.owner, column.price, search, i, distance, false};
        open_.emplace_back(distance, pairings[i].column);
        std::ranges::push_heap(open_, std::greater());
    }
}

void Assignment::add(int row, std::span<const Pairing> pairings)
{
    open_.clear();
    settled_.clear();
    explore(row, 0, row, pairings);

    /* A path ends at a free column, or at a row that goes without: at first the new one. */
    double shortest = 0;
    int end = kNone;
    while (!open_.empty() && open_.front().first < shortest) {
        std::ranges::pop_heap(open_, std::greater());
        const int index = open_.back().second;
        open_.pop_back();
        Column &column = columns_[index];
        if (std::exchange(column.settled, true))
            continue;
        settled_.push_back(index);
        double without = column.distance;
        if (column.owner != kNone) {
            without += pairings[chosen_[column.owner]].gain - column.price;
            explore(column.owner, without, row, pairings);
        }
        if (without < shortest) {
            shortest = without;
            end = index;
        }
    }

    /* These prices keep every step of a later search from being negative. */
    for (const int index : settled_)
        columns_[index].price += std::max(0.0, shortest - columns_[index].distance);

    if (end != kNone && columns_[end].owner != kNone)
        chosen_[columns_[end].owner] = kNone;
    while (end != kNone) {
        Column &column = columns_[end];
        column.owner = pairings[column.via].row;
        const int given = std::exchange(chosen_[column.owner], column.via);
        end = given == kNone ? kNone : pairings[given].column;
    }
}

} // namespace nnpipe

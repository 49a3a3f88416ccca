#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace nnpipe {

/* A row and a column that may be paired, and what that is worth. */
struct Pairing {
    int row = 0;
    int column = 0;
    double gain = 0;
};

/*
 * Pairs rows with columns, each at most once, for the greatest sum of gains. It adds one row at a
 * time along a shortest augmenting path. The search follows only the pairings on offer, so it never
 * leaves the row's connected component. The object keeps its buffers between calls.
 */
class Assignment
{
public:
    static constexpr int kNone = -1;

    /* Gives the index in `pairings`, which are sorted by row, of each row's choice, or kNone. */
    std::span<const int> solve(std::span<const Pairing> pairings, int rows, int columns);

private:
    struct Column {
        int owner = kNone;
        double price = 0;
        /* The rest holds for the search that started from row `search`. */
        int search = kNone;
        int via = kNone;
        double distance = 0;
        bool settled = false;
    };

    void add(int row, std::span<const Pairing> pairings);
    void explore(int row, double base, int search, std::span<const Pairing> pairings);

    std::vector<int> firstOfRow_;
    std::vector<int> chosen_;
    std::vector<Column> columns_;
    std::vector<int> settled_;
    /* A heap of distances and columns, nearest first. */
    std::vector<std::pair<double, int>> open_;
};

} // namespace nnpipe

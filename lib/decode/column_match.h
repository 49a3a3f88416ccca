#pragma once

#include <array>
#include <optional>
#include <vector>

#include "decode/decoder.h"
#include "decode/head.h"
#include "decode/table_view.h"

namespace nnpipe {

/* The columns of each part of a head, for one table of candidates. */
class PartColumns
{
public:
    const Columns &operator[](Part part) const { return columns_[static_cast<size_t>(part)]; }
    Columns &operator[](Part part) { return columns_[static_cast<size_t>(part)]; }

private:
    std::array<Columns, kPartCount> columns_;
};

/* Decides which output of one stride is which, and where in it each part's columns are. */
struct ColumnMatcher {
    const Head &head;
    const DecodeContext &context;
    const Tensors &outputs;
    /* The plan's entries that are tables. */
    std::vector<const OutputColumns *> slots;
    /* The prototypes' channels, if there are any. */
    size_t maskWidth = 0;
    /* Rows beyond a count that the model gives may hold anything. */
    size_t validRows = SIZE_MAX;

    /*
     * The parts for each of the anchors that the views hold side by side, or nothing if they do not
     * fit. Outputs of one width are told apart by their values, then names, then order.
     */
    std::vector<PartColumns> match(const std::vector<TableView> &views, size_t anchors) const;

private:
    std::optional<std::vector<size_t>> widthsIn(const OutputColumns &slot, size_t total) const;
    int affinity(const OutputColumns &slot, const TableView &view) const;
};

/* How many values each keypoint has among this many columns, or 0 if they are not keypoints. */
size_t valuesPerKeypoint(const Head &head, size_t columns);

} // namespace nnpipe

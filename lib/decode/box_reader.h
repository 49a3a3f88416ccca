#pragma once

#include <vector>

#include "decode/candidate.h"
#include "decode/output_layout.h"

namespace nnpipe {

/* Turns rows into boxes and keypoints, in pixels of the model's input. */
class BoxReader
{
public:
    BoxReader(const Head &head, const OutputLayout &outputLayout, const Tensors &outputs,
              Size input)
        : head_(head), outputLayout_(outputLayout), outputs_(outputs), input_(input)
    {
    }

    /* Whether any candidate's numbers are too large to be fractions of the input. */
    bool showsPixels(const std::vector<Candidate> &candidates) const;

    /* Fills in each one's box and angle. */
    void place(std::vector<Candidate> &candidates) const;

    std::vector<Keypoint> keypointsOf(const Candidate &candidate) const;

private:
    struct Row;

    Row rowOf(const Candidate &candidate) const;
    Point pairAt(const Row &row, Part part, size_t column) const;
    Point unitFor(bool pixels) const;
    Point positionOf(Point coded, const Prior &prior, Point unit) const;
    Point extentOf(Point coded, const Prior &prior, Point unit) const;
    Box boxOf(const Row &row, Point unit) const;
    void placeByDistances(const Row &row, Candidate &candidate) const;

    const Head &head_;
    const OutputLayout &outputLayout_;
    const Tensors &outputs_;
    Size input_;
};

} // namespace nnpipe

#pragma once

#include <array>
#include <cstddef>

#include "core/geometry.h"

namespace nnpipe {

/* A row that may become a detection, in pixels of the model's input. */
struct Candidate {
    size_t row = 0;
    int classId = 0;
    float score = 0;
    /* An oriented box is this one, turned about its centre. */
    Box box;
    /* In radians, clockwise on the screen. */
    float angle = 0;
    size_t block = 0;

    std::array<Point, 4> corners() const;
    Box bounds() const;
};

} // namespace nnpipe

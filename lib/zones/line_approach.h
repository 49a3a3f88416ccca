#pragma once

#include "core/frame_stamp.h"

namespace nnpipe {

/*
 * What an object does within a line's margin, where a single observation does not tell its side.
 * That matters if it appears, stays or vanishes there. A side is 1 or -1, or 0 if it is not clear.
 */
class LineApproach
{
public:
    /*
     * Takes an observation's signed distance from the line and the margin, both in pixels, and
     * whether the object's motion had put it on that side.
     */
    void see(float offset, float margin, bool expected, StreamTime time);

    /* The side on which it was first seen, if it has been nowhere else yet. */
    int sideOfStart() const;
    /* The side on which it has stood for a while, and for `delay` at least. */
    int sideOfStay(StreamTime delay) const;
    /* The side on which it was last seen, if it went there straight, `delay` or longer before. */
    int sideOfEnd(StreamTime delay) const;

private:
    /* Whether the run is further from the line than a box scatters. */
    bool isDistinct() const;

    /* The run: the latest observations in a row on one side, with their mean distance in margins.
     */
    int side_ = 0;
    int observations_ = 0;
    float distance_ = 0;
    StreamTime first_ = {};
    StreamTime last_ = {};
    bool expected_ = false;

    /* Changes of side since it was last beyond the margin. It stops at 2. */
    int changes_ = 0;
    /* The side on which it first stayed after one of those changes. */
    int stayedOn_ = 0;
};

} // namespace nnpipe

#pragma once

#include "zones/counted_object.h"

namespace nnpipe {

/* Whether an object that the last inference saw is probably real. `interval` led up to that. */
bool isBelieved(const CountedObject &object, StreamTime interval);

/* The circumstances in which an inference missed an object. */
struct Miss {
    Box expected;
    StreamTime time;
    /* The share of the expected box that lies in the boxes of others. */
    float covered;
    Size frame;
};

/* Whether a missed object is more likely hidden or overlooked than gone. */
bool isStillThere(const CountedObject &object, const Miss &miss);

} // namespace nnpipe

#include "zones/presence.h"

#include "zones/plane_figures.h"

namespace nnpipe {

namespace {

/* Times are in seconds. tests/benchmarks/counting.py measures the effect of a change. */

/* From this interval on, waiting for a second sighting costs more than false boxes do. */
constexpr float kSparseInterval = 0.25F;

/* How long a missed object is taken to be there: in plain view, and behind another. */
constexpr float kHoldInView = 0.5F;
constexpr float kHoldCovered = 1.2F;
constexpr float kHoldStill = 2;
constexpr float kLeastCover = 0.4F;
/* It is held for at most so many times as long as it was seen, as false tracks are short. */
constexpr float kHoldPerAge = 0.5F;
/* A box this near to the frame's edge, in its sizes, may have gone out of the picture. */
constexpr float kEdgeDistance = 0.1F;

float inSeconds(StreamTime time)
{
    return std::chrono::duration<float>(time).count();
}

} // namespace

bool isBelieved(const CountedObject &object, StreamTime interval)
{
    return object.confirmed() || inSeconds(interval) >= kSparseInterval;
}

bool isStillThere(const CountedObject &object, const Miss &miss)
{
    const Box surroundings = grown(miss.expected, kEdgeDistance * scaleOf(miss.expected));
    const bool atEdge = surroundings.intersected(Box::of(miss.frame)) != surroundings;
    if (atEdge && !object.isStill())
        return false;
    const float hold = object.isStill()              ? kHoldStill
                       : miss.covered >= kLeastCover ? kHoldCovered
                                                     : kHoldInView;
    return inSeconds(miss.time - object.lastSeen) <=
           std::min(hold, kHoldPerAge * inSeconds(object.lastSeen - object.firstSeen));
}

} // namespace nnpipe

#pragma once

#include "zones/counted_object.h"

/* Whether a new object is one that has been lost. Distances are in sizes of the object. */
namespace nnpipe {

/* A lost object is not looked for farther away than this. */
constexpr float kFarthestReach = 3;
/* The overlap from which two boxes are at the same place. */
constexpr float kSamePlace = 0.4F;

enum class Relation : uint8_t {
    /* The newcomer is the lost object, which was hidden or missed for a while. */
    Returned,
    /* It was seen without a gap, but started, stopped or turned too abruptly for the tracker. */
    ChangedVelocity,
    /* The same, and so plainly that the newcomer's first box shows it. */
    Leapt,
    /* The newcomer only shows that an interrupted object has not stayed. */
    Other,
};

struct Likeness {
    Relation relation;
    /* Of several candidates, the one with the least is taken. */
    float distance;
};

std::optional<Likeness> likenessOf(const CountedObject &newcomer, const CountedObject &lost,
                                   Size frame);

} // namespace nnpipe

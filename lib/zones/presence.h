#pragma once

#include <deque>
#include <span>

#include "zones/counted_object.h"

namespace nnpipe {

/*
 * Sets the credibility of the objects that an inference has seen. False ones come and go, score
 * near the threshold, and go nowhere. One that every inference sees becomes credible whatever it
 * scores.
 */
void assess(std::span<CountedObject *const> seen);

/* Whether an object is probably real. */
bool isCredible(const CountedObject &object);

/* Whether an object that now has only weak boxes was once seen so well that they are believed. */
bool staysThoughFaint(const CountedObject &object);

/* Learns each detector's threshold, since scores mean something only in relation to it. */
class ScoreScale
{
public:
    /* Takes the first detection of a track, which has reached the threshold. */
    void learn(const Detection &first);
    /* 0 at the threshold, and 1 for a perfect score. */
    float marginOf(const Detection &detection) const;

private:
    struct Starts {
        float lowest = 1;
        float count = 0;
    };

    /* By model. */
    std::map<std::string, Starts> starts_;
};

/* Decides whether a missed object is more likely hidden or overlooked than gone. */
class MissPolicy
{
public:
    /* `time` is that of the last inference. */
    bool holds(const CountedObject &object, StreamTime time, Size frame) const;

    /* Whether this stream's objects often come back after being missed for so long. */
    bool isUsual(StreamTime missed) const { return missed < longest_; }

    /* Takes what became of an object that was held: how long it was missed, if it came back. */
    void learn(std::optional<StreamTime> cameBackAfter);

private:
    /* The latest ones, with the largest time for those that never came back. */
    std::deque<StreamTime> outcomes_;
    /* Few objects of this stream come back after being missed for longer. */
    StreamTime longest_ = StreamTime::max();
};

} // namespace nnpipe

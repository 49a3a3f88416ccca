#pragma once

#include <chrono>
#include <map>
#include <span>
#include <vector>

#include "core/geometry.h"

namespace nnpipe {

/*
 * Chooses the crops that tracking by appearance needs: those of a track that is new, has been
 * hidden or has met another, and now and then one of any track.
 */
class AppearanceSampler
{
public:
    using Time = std::chrono::nanoseconds;

    /* No visible track goes longer than this without a new vector. */
    static constexpr std::chrono::milliseconds kLongestPause{1000};

    struct Subject {
        uint64_t key = 0;
        Box box;
        float score = 1;
        /* These two are the answer. */
        bool due = false;
        float visibility = 1;
    };

    /* `subjects` are all of a frame's. Time does not run backwards. */
    void choose(std::span<Subject> subjects, Time now, Size frame);
    /* Notes that a subject of the last choice is being inferred. */
    void take(uint64_t key, Time now);

private:
    struct History {
        Time seen;
        Time sampled = Time::min();
        /* How many more clear crops are wanted at once. */
        int wanted = 0;
        bool clear = true;
    };

    std::map<uint64_t, History> histories_;
    Time lastFrame_ = {};
    /* A running mean of the best score in each frame. */
    float usualScore_ = 0;
};

} // namespace nnpipe

#include "zones/intervals.h"

#include <ctime>

namespace nnpipe {

namespace {

using std::chrono::milliseconds;

milliseconds utcOffsetAt(milliseconds time)
{
    const std::time_t whole = std::chrono::floor<std::chrono::seconds>(time).count();
    std::tm local = {};
    localtime_r(&whole, &local);
    return std::chrono::seconds(local.tm_gmtoff);
}

IntervalCounts intervalAround(milliseconds time, milliseconds length, bool followsClock)
{
    const milliseconds offset = followsClock ? utcOffsetAt(time) : milliseconds();
    const milliseconds start = time - ((time + offset) % length + length) % length;
    IntervalCounts interval = {start, start + length, followsClock};
    /* A day on which summer time begins or ends is an hour shorter or longer. */
    for (milliseconds *edge : {&interval.start, &interval.end}) {
        const milliseconds shifted = *edge + offset - utcOffsetAt(*edge);
        if (followsClock && length > std::chrono::hours(1) && (shifted > time) == (*edge > time))
            *edge = shifted;
    }
    return interval;
}

} // namespace

std::optional<IntervalCounts> advanceInterval(ZoneCounts &counts, milliseconds time,
                                              milliseconds length, bool followsClock)
{
    IntervalCounts ended = counts.interval;
    IntervalCounts next = intervalAround(time, length, followsClock);
    if (next.end == ended.end && next.start <= ended.start)
        return std::nullopt;
    /* The length has been changed. */
    if (time > ended.start && time < ended.end)
        ended.end = time;
    if (ended.end <= time)
        next.start = std::max(next.start, ended.end);
    counts.interval = next;
    if (!ended.hasBegun())
        return std::nullopt;

    auto history = counts.history ? *counts.history : std::vector<IntervalCounts>();
    if (history.size() >= kMostKeptIntervals)
        history.erase(history.begin());
    history.push_back(ended);
    counts.history = std::make_shared<const std::vector<IntervalCounts>>(std::move(history));
    return ended;
}

} // namespace nnpipe

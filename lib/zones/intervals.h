#pragma once

#include <optional>

#include "core/events.h"

namespace nnpipe {

/* For the history of counts, where the user has set no interval. */
constexpr std::chrono::hours kUsualInterval(1);
/* A week of hours. */
constexpr size_t kMostKeptIntervals = 168;

/*
 * Makes the counts' present interval the one that holds `time`, which counts as IntervalCounts's
 * times do. By the clock, intervals begin at local midnight. Returns the one that has ended.
 */
std::optional<IntervalCounts> advanceInterval(ZoneCounts &counts, std::chrono::milliseconds time,
                                              std::chrono::milliseconds length, bool followsClock);

} // namespace nnpipe

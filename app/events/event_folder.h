#pragma once

#include <deque>
#include <mutex>

#include "app/config/app_config.h"
#include "core/results.h"

namespace nnpipe::app {

/* Where one input's snapshots and clips go. Every method is thread-safe. */
class EventFolder
{
public:
    EventFolder(const SaveConfig &save, const std::string &input);

    /* Without an extension. Names sort by time. It makes the folder, or throws. */
    Path placeFor(const FrameIdentity &frame, const Event &event);
    /* Counts a finished file, and removes the oldest ones that are beyond the limit. */
    void keep(const Path &file);

private:
    void countEarlier();
    void count(const Path &file);

    const Path folder_;
    const uintmax_t mostBytes_;

    /* Guards the members below it. */
    std::mutex mutex_;
    bool listed_ = false;
    std::deque<std::pair<Path, uintmax_t>> files_;
    uintmax_t bytes_ = 0;
};

} // namespace nnpipe::app

#pragma once

#include <deque>
#include <mutex>

#include "app/config/app_config.h"
#include "app/status/recent_trouble.h"
#include "core/results.h"

namespace nnpipe::app {

/* A busy scene would otherwise make one endless clip. */
constexpr std::chrono::minutes kLongestClip(5);

/*
 * Where one input's snapshots and clips go, or the segments of its recording. A Matroska file has
 * its results beside it, and the two count and go as one. Every method is thread-safe.
 */
class EventFolder
{
public:
    EventFolder(const SaveConfig &save, const std::string &input);
    EventFolder(const RecordConfig &record, const std::string &input);

    static Path resultsBeside(Path video) { return video.replace_extension(".jsonl"); }

    /* Gives the event the names of the files that `save` asks for. Names sort by time. */
    static void nameFiles(const SaveConfig &save, const std::string &input,
                          const FrameIdentity &frame, Event &event);

    /* Makes the folder, or throws. It also throws if the disk is nearly full. */
    void prepare();
    /* Does that, and gives a segment's name without an extension. */
    Path placeFor(std::chrono::system_clock::time_point time);
    /* Counts a finished file, and removes the oldest ones that are beyond the limit. */
    void keep(const Path &file);
    /* One file should not push all others out. */
    uintmax_t largestFile() const { return mostBytes_ / 8; }
    /* Of whoever writes to it. */
    RecentTrouble &trouble() { return trouble_; }

private:
    void countEarlier();
    void count(const Path &file);

    const Path folder_;
    const uintmax_t mostBytes_;
    /* For the names of its own files. Nothing else in the folder is ever removed. */
    const char *const pattern_;
    RecentTrouble trouble_;

    /* Guards the members below it. */
    std::mutex mutex_;
    bool listed_ = false;
    std::deque<std::pair<Path, uintmax_t>> files_;
    uintmax_t bytes_ = 0;
};

} // namespace nnpipe::app

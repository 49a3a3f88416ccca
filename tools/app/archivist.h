#pragma once

#include <condition_variable>
#include <thread>

#include "app/clip_recorder.h"
#include "app/illustrator.h"

namespace nnpipe::app {

/* Saves the snapshots and clips of one stage's events, on a thread of its own. */
class Archivist
{
public:
    Archivist(const StagePlan &stage, SaveConfig save, const SourcePlan &source, Console &console);
    /* Saves what is queued. */
    ~Archivist();

    void restyle(const StagePlan &stage) { illustrator_.restyle(stage); }
    /* It may wait, unless the source drops frames. */
    void offer(const Frame &frame, const std::shared_ptr<const Results> &results);

    /* Events that got no file, since storage was too slow or failed. */
    uint64_t unsaved() const { return unsaved_; }

private:
    struct Job {
        Frame frame;
        std::shared_ptr<const Results> results;
        /* How many of its events are to be saved. */
        size_t wanted = 0;
    };

    void work() noexcept;
    void save(const Job &job);

    const SaveConfig save_;
    const bool drops_;
    Console &console_;
    std::atomic<uint64_t> unsaved_ = 0;

    /* These belong to the thread. */
    Illustrator illustrator_;
    EventFolder folder_;
    std::unique_ptr<ClipRecorder> clips_;

    /* Guards the members below it. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Job> jobs_;
    uint64_t turnedAway_ = 0;
    bool closing_ = false;

    std::thread thread_;
};

} // namespace nnpipe::app

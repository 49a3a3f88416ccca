#pragma once

#include <condition_variable>
#include <thread>

#include "app/events/clip_recorder.h"
#include "app/events/snapshot_renderer.h"

namespace nnpipe::app {

/* Saves the snapshots and clips of one inference pipeline's events, on a thread of its own. */
class EventRecorder
{
public:
    EventRecorder(const InferencePlan &inference, SaveConfig save, const SourcePlan &source,
                  Console &console);
    /* Saves what is queued. */
    ~EventRecorder();

    void restyle(const InferencePlan &inference) { renderer_.restyle(inference); }
    /* It may wait, unless the source drops frames. */
    void offer(const Frame &frame, const std::shared_ptr<const FrameResults> &results);

    /* Events that got no file, since storage was too slow or failed. */
    uint64_t unsaved() const { return unsaved_; }

private:
    struct PendingSave {
        Frame frame;
        std::shared_ptr<const FrameResults> results;
        /* How many of its events are to be saved. */
        size_t wanted = 0;
    };

    void work() noexcept;
    void save(const PendingSave &job);

    const SaveConfig save_;
    const bool drops_;
    Console &console_;
    std::atomic<uint64_t> unsaved_ = 0;

    /* These belong to the thread. */
    SnapshotRenderer renderer_;
    EventFolder folder_;
    std::unique_ptr<ClipRecorder> clips_;

    /* Guards the members below it. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<PendingSave> jobs_;
    uint64_t turnedAway_ = 0;
    bool closing_ = false;

    std::thread thread_;
};

} // namespace nnpipe::app

#pragma once

#include <condition_variable>
#include <thread>

#include "app/events/clip_recorder.h"
#include "app/events/snapshot_renderer.h"
#include "app/original/original_recorder.h"

namespace nnpipe::app {

/*
 * Saves the snapshots and clips of one flow's events, on a thread of its own. It passes from one
 * inference pipeline to the next when the flow restarts, so that its clips go on.
 */
class EventRecorder
{
public:
    EventRecorder(const InferencePlan &inference, SaveConfig save, const SourcePlan &source,
                  Console &console);
    /* Saves what is queued. */
    ~EventRecorder();

    /* For the next inference pipeline, whose folder and encoder are the same. */
    void reconfigure(const SaveConfig &save);
    /* No clip that begins with the next frame or later shows one from before it. */
    void hideEarlierFrames();
    void restyle(const InferencePlan &inference) { renderer_.restyle(inference); }
    /* It may wait, unless the source drops frames. `original` is the source's, and may be null. */
    void offer(const Frame &frame, const std::shared_ptr<const FrameResults> &results,
               const std::shared_ptr<OriginalRecorder> &original);

    /* Events that got no file, since storage was too slow or failed. */
    uint64_t unsaved() const { return unsaved_; }
    /* Why some have got none lately, or empty. */
    std::string trouble() const { return folder_->trouble().cause(); }

private:
    struct PendingSave {
        Frame frame;
        std::shared_ptr<const FrameResults> results;
        /* How many of its events are to be saved. */
        size_t wanted = 0;
        std::shared_ptr<const SaveConfig> config;
        bool hidesEarlier = false;
        std::shared_ptr<OriginalRecorder> original;
    };

    void work() noexcept;
    void save(const PendingSave &pending);

    const bool drops_;
    Console &console_;
    std::atomic<uint64_t> unsaved_ = 0;

    /* These belong to the thread. */
    SnapshotRenderer renderer_;
    const std::shared_ptr<EventFolder> folder_;
    std::unique_ptr<ClipRecorder> clips_;
    bool unpassedHiding_ = false;

    /* Guards the members below it. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::shared_ptr<const SaveConfig> config_;
    /* It is passed on with the next frame that is queued. */
    bool hidesEarlier_ = false;
    std::deque<PendingSave> queue_;
    uint64_t turnedAway_ = 0;
    bool closing_ = false;

    std::thread thread_;
};

} // namespace nnpipe::app

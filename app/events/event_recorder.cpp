#include "app/events/event_recorder.h"

#include <algorithm>

#include "base/files.h"

namespace nnpipe::app {

namespace {

/* A camera has few buffers to lend. Beyond these, a frame with an event is copied. */
constexpr size_t kMostLentFrames = 4;
constexpr size_t kMostJobs = 16;
constexpr int kSnapshotQuality = 90;

} // namespace

EventRecorder::EventRecorder(const InferencePlan &inference, SaveConfig save,
                             const SourcePlan &source, Console &console)
    : save_(std::move(save)), drops_(source.drops()), console_(console), renderer_(inference),
      folder_(save_, source.config.name),
      clips_(inference.clipEncoder.empty()
                 ? nullptr
                 : std::make_unique<ClipRecorder>(save_, inference.clipEncoder, folder_, console)),
      thread_(&EventRecorder::work, this)
{
}

EventRecorder::~EventRecorder()
{
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void EventRecorder::offer(const Frame &frame, const std::shared_ptr<const FrameResults> &results)
{
    const size_t wanted = std::ranges::count_if(results->events, [&](const Event &event) {
        return save_.snapshots.matches(event) || save_.clips.matches(event);
    });
    if (wanted == 0 && !clips_)
        return;

    std::unique_lock lock(mutex_);
    if (!drops_)
        changed_.wait(lock, [&] { return jobs_.size() < kMostLentFrames; });
    if (jobs_.size() < kMostLentFrames) {
        jobs_.push_back({frame.shared(), results, wanted});
    } else if (wanted > 0 && jobs_.size() < kMostJobs) {
        jobs_.push_back({frame.withBuffer(BufferPtr(gst_buffer_copy_deep(frame.buffer.get()))),
                         results, wanted});
    } else {
        turnedAway_ += wanted;
        unsaved_ += wanted;
    }
    changed_.notify_all();
}

void EventRecorder::work() noexcept
{
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
        if (jobs_.empty())
            return;
        PendingSave job = std::move(jobs_.front());
        jobs_.pop_front();
        const bool behind = turnedAway_ > 0;
        changed_.notify_all();
        lock.unlock();
        try {
            save(job);
        } catch (const std::exception &error) {
            /* Each error names another file, and the first says enough. */
            if (unsaved_.fetch_add(job.wanted) == 0 && job.wanted > 0)
                console_.say(Level::Warning, error.what());
        }
        if (behind)
            console_.sayOnce(Level::Warning,
                             fmt::format("{}: events come faster than they can be saved, so some "
                                         "have no file. Save fewer, or use faster storage.",
                                         save_.folder.origin()));
        job = {};
        lock.lock();
    }
}

void EventRecorder::save(const PendingSave &job)
{
    const FrameResults &results = *job.results;
    const auto filesFor = [&](const EventFilter &filter, const char *extension) {
        std::vector<Path> files;
        for (const Event &event : results.events) {
            if (filter.matches(event))
                files.push_back(folder_.placeFor(results.identity, event) += extension);
        }
        return files;
    };

    if (const std::vector<Path> files = filesFor(save_.snapshots, ".jpg"); !files.empty()) {
        const std::string jpeg = renderer_.asJpeg(job.frame, kLongestFrameSide, kSnapshotQuality);
        for (const Path &file : files) {
            writeFile(file, jpeg);
            folder_.keep(file);
        }
    }
    if (clips_)
        clips_->add(renderer_.forVideo(job.frame), filesFor(save_.clips, ".mp4"));
}

} // namespace nnpipe::app

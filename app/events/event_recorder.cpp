#include "app/events/event_recorder.h"

#include <algorithm>

#include "base/files.h"

namespace nnpipe::app {

namespace {

/* A camera has few buffers to lend. Beyond these, a frame with an event is copied. */
constexpr size_t kMostLentFrames = 4;
constexpr size_t kMostQueued = 16;
constexpr int kSnapshotQuality = 90;

} // namespace

EventRecorder::EventRecorder(const InferencePlan &inference, SaveConfig save,
                             const SourcePlan &source, Console &console)
    : drops_(source.drops()), console_(console), renderer_(inference),
      folder_(std::make_shared<EventFolder>(save, source.config.name)),
      clips_(inference.clipEncoder.empty()
                 ? nullptr
                 : std::make_unique<ClipRecorder>(save, inference.clipEncoder, *folder_, console)),
      config_(std::make_shared<const SaveConfig>(std::move(save))),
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

void EventRecorder::reconfigure(const SaveConfig &save)
{
    const std::lock_guard lock(mutex_);
    config_ = std::make_shared<const SaveConfig>(save);
}

void EventRecorder::hideEarlierFrames()
{
    const std::lock_guard lock(mutex_);
    hidesEarlier_ = true;
}

void EventRecorder::offer(const Frame &frame, const std::shared_ptr<const FrameResults> &results,
                          const std::shared_ptr<OriginalRecorder> &original)
{
    std::unique_lock lock(mutex_);
    const size_t wanted = std::ranges::count_if(results->events, [](const Event &event) {
        return !event.snapshot.empty() || !event.clip.empty();
    });
    if (wanted == 0 && !clips_)
        return;

    const auto enqueue = [&](Frame held) {
        queue_.push_back({std::move(held), results, wanted, config_,
                          std::exchange(hidesEarlier_, false), original});
    };
    if (!drops_)
        changed_.wait(lock, [&] { return queue_.size() < kMostLentFrames; });
    if (queue_.size() < kMostLentFrames) {
        enqueue(frame.shared());
    } else if (wanted > 0 && queue_.size() < kMostQueued) {
        enqueue(frame.withBuffer(BufferPtr(gst_buffer_copy_deep(frame.buffer.get()))));
    } else {
        turnedAway_ += wanted;
        unsaved_ += wanted;
        if (wanted > 0)
            folder_->trouble().note("Events come faster than their files can be saved.");
    }
    changed_.notify_all();
}

void EventRecorder::work() noexcept
{
    std::unique_lock lock(mutex_);
    for (;;) {
        changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
        if (queue_.empty())
            return;
        PendingSave pending = std::move(queue_.front());
        queue_.pop_front();
        const bool behind = turnedAway_ > 0;
        changed_.notify_all();
        lock.unlock();
        try {
            save(pending);
        } catch (const std::exception &error) {
            folder_->trouble().note(error.what());
            /* Each error names another file, and the first says enough. */
            if (unsaved_.fetch_add(pending.wanted) == 0 && pending.wanted > 0)
                console_.say(Level::Warning, error.what());
        }
        if (behind)
            console_.sayOnce(Level::Warning,
                             fmt::format("{}: events come faster than they can be saved, so some "
                                         "have no file. Save fewer, or use faster storage.",
                                         pending.config->folder.origin()));
        pending = {};
        lock.lock();
    }
}

void EventRecorder::save(const PendingSave &pending)
{
    const FrameResults &results = *pending.results;
    const SaveConfig &config = *pending.config;
    /* A snapshot that cannot be saved must not keep this from the clip recorder. */
    unpassedHiding_ |= pending.hidesEarlier;
    const auto filesFor = [&](std::string Event::*name) {
        std::vector<Path> files;
        for (const Event &event : results.events) {
            if (!(event.*name).empty())
                files.emplace_back(event.*name);
        }
        if (!files.empty())
            folder_->prepare();
        return files;
    };

    if (const std::vector<Path> files = filesFor(&Event::snapshot); !files.empty()) {
        const std::string jpeg =
            renderer_.asJpeg(pending.frame, kLongestFrameSide, kSnapshotQuality);
        for (const Path &file : files) {
            writeFile(file, jpeg);
            folder_->keep(file);
        }
    }
    if (config.cutsClips() && pending.original) {
        for (Path &file : filesFor(&Event::clip))
            pending.original->requestClip({std::move(file), folder_,
                                           pending.frame.time() - config.before,
                                           pending.frame.time() + config.after});
    }
    if (!clips_)
        return;
    clips_->add(renderer_.forVideo(pending.frame),
                {filesFor(&Event::clip), config.before, config.after, unpassedHiding_});
    unpassedHiding_ = false;
}

} // namespace nnpipe::app

#include "app/status/preview_tap.h"

#include <sys/resource.h>
#include <unistd.h>

namespace nnpipe::app {

namespace {

/* Every second frame of 30, with room for jitter. */
constexpr std::chrono::milliseconds kShortestPicturePeriod(55);
constexpr int kPictureQuality = 80;
constexpr int kViewersNiceness = 10;

} // namespace

void PreviewTap::offer(const Frame &frame)
{
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || viewers_ == 0 || encoding_ || Clock::now() < due_)
        return;
    due_ = Clock::now() + kShortestPicturePeriod;
    pending_ = frame.shared();
    changed_.notify_all();
}

PreviewTap::Picture PreviewTap::nextPicture(Duration timeout, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    const uint64_t before = encoded_;
    viewers_++;
    changed_.wait_for(lock, stop, timeout, [&] { return encoded_ != before || pending_.buffer; });
    viewers_--;
    if (pending_.buffer) {
        const Frame frame = std::move(pending_);
        encoding_ = true;
        lock.unlock();
        Picture picture = encode(frame);
        lock.lock();
        latest_ = std::move(picture);
        encoded_++;
        encoding_ = false;
        changed_.notify_all();
    }
    return encoded_ != before ? latest_ : nullptr;
}

PreviewTap::Picture PreviewTap::encode(const Frame &frame) noexcept
{
    /* On Linux this is for the one thread. On a busy board, the page slows down and not the flows.
     */
    setpriority(PRIO_PROCESS, gettid(), kViewersNiceness);
    try {
        return std::make_shared<const std::string>(
            renderer_.asJpeg(frame, longestSide_, kPictureQuality));
    } catch (const std::exception &) {
        return nullptr;
    }
}

} // namespace nnpipe::app

#pragma once

#include <condition_variable>
#include <stop_token>

#include "app/events/snapshot_renderer.h"
#include "app/runtime/context.h"

namespace nnpipe::app {

/*
 * Gives viewers pictures of one inference pipeline. It takes a frame only while a viewer waits, and
 * that viewer's own thread encodes it for all. Every method is thread-safe.
 */
class PreviewTap
{
public:
    using Picture = std::shared_ptr<const std::string>;

    static constexpr int kUsualSide = 960;

    PreviewTap(const InferencePlan &inference, int longestSide)
        : longestSide_(longestSide), renderer_(inference)
    {
    }

    void restyle(const InferencePlan &inference) { renderer_.restyle(inference); }
    /* It never waits. */
    void offer(const Frame &frame);
    /* A JPEG that is newer than this call, or null if none came in time. */
    Picture nextPicture(Duration timeout, const std::stop_token &stop);

    /* Whether a viewer is waiting for a picture. */
    bool isWatched() const { return viewers_ > 0; }
    uint64_t picturesEncoded() const { return encoded_; }

private:
    Picture encode(const Frame &frame) noexcept;

    const int longestSide_;
    /* It belongs to the viewer that has set encoding_. */
    SnapshotRenderer renderer_;
    std::atomic<uint64_t> encoded_ = 0;

    /* Guards the members below it. */
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::atomic<int> viewers_ = 0;
    Clock::time_point due_;
    Frame pending_;
    bool encoding_ = false;
    Picture latest_;
};

} // namespace nnpipe::app

#include "app/runtime/frame_fan_out.h"

#include <algorithm>

namespace nnpipe::app {

void FrameFanOut::attach(const std::shared_ptr<FrameSrc> &frameSrc)
{
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(frameSrcs_, frameSrc) == 0)
        frameSrcs_.push_back(frameSrc);
    if (ended_)
        frameSrc->end();
    changed_.notify_all();
}

void FrameFanOut::detach(const std::shared_ptr<FrameSrc> &frameSrc,
                         const std::shared_ptr<FrameSrc> &next)
{
    const std::lock_guard lock(mutex_);
    std::erase(frameSrcs_, frameSrc);
    if (next && live_)
        frameSrcs_.push_back(next);
    frameSrc->end();
}

void FrameFanOut::setPaused(bool paused)
{
    const std::lock_guard lock(mutex_);
    paused_ = paused;
    changed_.notify_all();
}

void FrameFanOut::end()
{
    const std::lock_guard lock(mutex_);
    ended_ = true;
    for (const std::shared_ptr<FrameSrc> &frameSrc : frameSrcs_)
        frameSrc->end();
}

void FrameFanOut::push(Frame frame, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return live_ || (!frameSrcs_.empty() && !paused_); }))
        return;
    pushing_ = true;
    const std::vector<std::shared_ptr<FrameSrc>> frameSrcs = frameSrcs_;
    lock.unlock();
    for (size_t i = 0; i + 1 < frameSrcs.size(); i++)
        frameSrcs[i]->push(frame.shared());
    if (!frameSrcs.empty())
        frameSrcs.back()->push(std::move(frame));
    pushing_ = false;
}

void FrameFanOut::countDropped()
{
    const std::lock_guard lock(mutex_);
    std::ranges::for_each(frameSrcs_, &FrameSrc::countDropped);
}

} // namespace nnpipe::app

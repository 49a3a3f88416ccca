#include "app/runtime/delay_limit.h"

#include <algorithm>

namespace nnpipe::app {

namespace {

constexpr std::chrono::seconds kLongestQueue(2);
/* A frame that has been inside for this long may have been dropped, and holds up no other. */
constexpr std::chrono::seconds kLongestAbsence(5);
constexpr std::chrono::milliseconds kLatestResult(4500);
/* Faster code is not what makes a frame late. */
constexpr std::chrono::milliseconds kSlowCode(100);
constexpr size_t kMostRemembered = 1024;

} // namespace

bool DelayLimit::hasRoom(Time now) const
{
    return inside_.empty() || now - inside_.back().entered > kLongestAbsence ||
           (service_ && *service_ * (std::ssize(inside_) + 1) <= kLongestQueue);
}

DelayLimit::Time DelayLimit::latestRoom() const
{
    return inside_.back().entered + kLongestAbsence + Time(1);
}

bool DelayLimit::isStale(Time captured, Time now) const
{
    return now + transit_ - captured > kLongestDelay;
}

bool DelayLimit::givesWayAt(const Step &last, Time captured, Time now) const
{
    /* A frame from after the code's last one is late because of the model, as the next will be. */
    if (last.cost > kSlowCode && captured < last.began + last.cost &&
        now + last.cost - captured > kLatestResult)
        return true;
    const auto later = std::ranges::count_if(
        inside_, [&](const Passage &passage) { return passage.captured > captured; });
    return later > 0 && last.cost * (later + 1) > kLongestDelay;
}

void DelayLimit::drop(Time captured)
{
    std::erase_if(inside_, [&](const Passage &passage) { return passage.captured == captured; });
}

void DelayLimit::enter(Time captured, Time now)
{
    if (inside_.size() == kMostRemembered)
        inside_.pop_front();
    inside_.push_back({captured, now, std::ssize(inside_) + 1});
}

void DelayLimit::leave(Time captured, Time now)
{
    for (; !inside_.empty() && inside_.front().captured <= captured; inside_.pop_front()) {
        transit_ = now - inside_.front().entered;
        service_ = transit_ / inside_.front().queued;
    }
}

} // namespace nnpipe::app

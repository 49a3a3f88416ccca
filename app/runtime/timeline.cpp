#include "app/runtime/timeline.h"

#include <algorithm>

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* A timestamp that is further from the clock than this is not on the clock. */
constexpr Timeline::Time kWidestJitter = 2s;
/* An endless input that was held up makes good this much, and the rest is lost time. */
constexpr Timeline::Time kLongestLag = 2s;

} // namespace

Timeline::Time Timeline::place(std::optional<Time> own, Time duration, Time now)
{
    const Time expected = last_ ? *last_ + lastDuration_ : kind_ == Kind::Finite ? Time() : now;
    Time time = expected;
    if (kind_ == Kind::Live) {
        time = own ? placeLive(*own, duration, now) : now;
    } else if (own) {
        if (!offset_)
            offset_ = last_ || kind_ == Kind::Endless ? expected - *own : Time();
        time = *own + *offset_;
    }
    if (kind_ == Kind::Endless && now - time > kLongestLag) {
        if (offset_)
            *offset_ += now - kLongestLag - time;
        time = now - kLongestLag;
    }
    last_ = last_ ? std::max(time, *last_ + 1ms) : std::max(time, Time());
    lastDuration_ = duration;
    return *last_;
}

/* A frame that comes late keeps its time, but none can have been captured in the future. */
Timeline::Time Timeline::placeLive(Time own, Time duration, Time now)
{
    if (!offset_ || own < lastOwn_ - kWidestJitter)
        offset_ = abs(own - now) <= kWidestJitter ? Time() : now - own;
    lastOwn_ = own;
    if (const Time ahead = own + *offset_ - now; ahead > kWidestJitter)
        *offset_ -= ahead;
    else if (ahead > Time())
        *offset_ -= std::min(ahead, duration / 4);
    return own + *offset_;
}

} // namespace nnpipe::app

#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

namespace nnpipe::app {

/* When a flow that has failed is tried again. */
class BackOff
{
public:
    using Clock = std::chrono::steady_clock;

    static constexpr std::chrono::seconds kFirstPause{1};
    static constexpr std::chrono::seconds kLongestPause{5};

    /* It may be called again for the same failure. */
    void noteFailure(Clock::time_point now)
    {
        if (due_)
            return;
        if (!failing_ && now - recovered_ > 2 * kLongestPause)
            pause_ = kFirstPause;
        failing_ = true;
        due_ = now + pause_;
        pause_ = std::min<Clock::duration>(pause_ * 3 / 2, kLongestPause);
    }

    void noteAttempt() { due_.reset(); }

    /* Returns whether it had been failing. */
    bool noteSuccess(Clock::time_point now)
    {
        if (!failing_)
            return false;
        failing_ = false;
        due_.reset();
        recovered_ = now;
        return true;
    }

    bool isDue(Clock::time_point now) const { return due_ && now >= *due_; }
    /* Nothing unless an attempt is still to come. */
    std::optional<Clock::time_point> due() const { return due_; }
    /* From a failure until an attempt has shown that it works. */
    bool isFailing() const { return failing_; }

private:
    bool failing_ = false;
    Clock::duration pause_ = kFirstPause;
    std::optional<Clock::time_point> due_;
    Clock::time_point recovered_;
};

} // namespace nnpipe::app

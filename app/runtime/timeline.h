#pragma once

#include <chrono>
#include <optional>

namespace nnpipe::app {

/*
 * Puts the frames of all of one input's connections or loops on one timeline that only goes
 * forward. That of a live or endless input is the app's clock. It is not thread-safe.
 */
class Timeline
{
public:
    using Time = std::chrono::nanoseconds;

    enum class Kind {
        /* It keeps the file's own times. */
        Finite,
        /* A loop or a pattern, which starts at the present time. */
        Endless,
        /* Each frame gets the time at which it was captured. */
        Live,
    };

    explicit Timeline(Kind kind) : kind_(kind) {}

    /* The next frame is of a new connection or loop, whose timestamps start anew. */
    void restart() { offset_.reset(); }
    /* `own` is the frame's timestamp, if it has one. A live frame's is usually on the clock. */
    Time place(std::optional<Time> own, Time duration, Time now);

private:
    Time placeLive(Time own, Time duration, Time now);

    const Kind kind_;
    /* From the frames' own times to the timeline. */
    std::optional<Time> offset_;
    std::optional<Time> last_;
    Time lastDuration_ = {};
    Time lastOwn_ = {};
};

} // namespace nnpipe::app

#pragma once

#include <mutex>

#include "core/results.h"
#include "publish/sender.h"

namespace nnpipe {

/*
 * One stream as a device of Home Assistant's MQTT discovery: the retained messages that describe
 * its entities, and one with their states. Every method is thread-safe.
 */
class HomeAssistantDevice
{
public:
    HomeAssistantDevice(std::string prefix, std::string stream, std::string statusTopic);

    void noteFrame(const FrameResults &results);
    Retained messages() const;

private:
    using Clock = std::chrono::steady_clock;

    const std::string prefix_;
    const std::string stream_;
    const std::string statusTopic_;

    /* Guards the members below it. */
    mutable std::mutex mutex_;
    std::vector<ZoneCounts> counts_;
    std::optional<Clock::time_point> lastFrame_;
    Clock::time_point lastResult_;
    Clock::duration period_ = {};
};

} // namespace nnpipe

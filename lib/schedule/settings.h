#pragma once

#include "core/setting.h"

namespace nnpipe {

/* The enumerators are in the order of their spellings in the key table. */
enum class Mode { EveryFrame, Live };

constexpr int kDefaultMaxLatency = 100;
/* How many seconds a job on a file waits for a worker, a server or a broker. */
constexpr float kDefaultOutageTimeout = 30;

/* Per stream: how long its frames wait for the model. */
struct ScheduleSettings {
    Setting<Mode> mode;
    /* In milliseconds. */
    Setting<int> maxLatency;
    /* In seconds. */
    Setting<float> outageTimeout;
    /* In frames a second. */
    Setting<float> maxRate;

    bool operator==(const ScheduleSettings &) const = default;
};

} // namespace nnpipe

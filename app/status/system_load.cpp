#include "app/status/system_load.h"

#include <algorithm>
#include <array>
#include <fstream>

namespace nnpipe::app {

double ProcessorTime::loadSince(const ProcessorTime &earlier) const
{
    return static_cast<double>(busy - earlier.busy) /
           static_cast<double>(std::max<uint64_t>(total - earlier.total, 1));
}

ProcessorTime readProcessorTime()
{
    std::ifstream file("/proc/stat");
    std::string name;
    std::array<uint64_t, 8> ticks = {};
    file >> name;
    uint64_t total = 0;
    for (uint64_t &count : ticks) {
        file >> count;
        total += count;
    }
    /* Idle, and waiting for storage. */
    return {.busy = total - ticks[3] - ticks[4], .total = total};
}

float readMemoryInUse()
{
    std::ifstream file("/proc/meminfo");
    float total = 1;
    std::string name;
    std::string unit;
    for (float amount = 0; file >> name >> amount >> unit;) {
        if (name == "MemAvailable:")
            return 1 - amount / total;
        total = name == "MemTotal:" ? amount : total;
    }
    return 0;
}

} // namespace nnpipe::app

#pragma once

#include <cstdint>

/* How busy the whole machine is, from /proc. */
namespace nnpipe::app {

/* Since it started, in ticks. */
struct ProcessorTime {
    uint64_t busy = 0;
    uint64_t total = 0;

    /* From 0 to 1. */
    double loadSince(const ProcessorTime &earlier) const;
};

ProcessorTime readProcessorTime();
/* From 0 to 1. */
float readMemoryInUse();

} // namespace nnpipe::app

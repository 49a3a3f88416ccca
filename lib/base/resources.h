#pragma once

#include <cstdint>

/* What the machine, and any container or service around this process, lets it use. */
namespace nnpipe {

uint32_t usableCores();

/* In bytes. */
struct MemoryBudget {
    uint64_t total = 0;
    /* What can be had now without swapping. */
    uint64_t available = 0;

    static MemoryBudget now();
};

/* The most bytes that a process has had in memory. 0 if it is gone. */
uint64_t peakMemoryOf(int process);

} // namespace nnpipe

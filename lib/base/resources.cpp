#include "base/resources.h"

#include <algorithm>
#include <fstream>
#include <limits>

#include <fmt/core.h>
#include <glib.h>
#include <sched.h>

#include "base/files.h"

namespace nnpipe {

namespace {

constexpr uint64_t kKibibyte = 1024;

/* The number after `name` at the start of a line, or 0. */
uint64_t statisticIn(const Path &file, std::string_view name)
{
    std::ifstream lines(file);
    uint64_t value = 0;
    for (std::string word; lines >> word;) {
        if (word == name && lines >> value)
            break;
        lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    return value;
}

/* This process's cgroup of version 2, and those around it, whose limits apply too. */
std::vector<Path> cgroupFolders()
{
    std::ifstream lines("/proc/self/cgroup");
    std::vector<Path> folders = {"/sys/fs/cgroup"};
    for (std::string line; std::getline(lines, line);) {
        for (const Path &part : line.starts_with("0::/") ? Path(line.substr(4)) : Path())
            folders.push_back(folders.back() / part);
    }
    return folders;
}

} // namespace

uint32_t usableCores()
{
    cpu_set_t allowed;
    uint64_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                          : g_get_num_processors();
    for (const Path &folder : cgroupFolders()) {
        uint64_t quota = 0;
        uint64_t period = 0;
        if (std::ifstream(folder / "cpu.max") >> quota >> period && period > 0)
            cores = std::clamp<uint64_t>((quota + period - 1) / period, 1, cores);
    }
    return cores;
}

MemoryBudget MemoryBudget::now()
{
    MemoryBudget budget = {statisticIn("/proc/meminfo", "MemTotal:") * kKibibyte,
                           statisticIn("/proc/meminfo", "MemAvailable:") * kKibibyte};
    for (const Path &folder : cgroupFolders()) {
        if (uint64_t limit = 0; std::ifstream(folder / "memory.max") >> limit) {
            const uint64_t held = statisticIn(folder / "memory.stat", "anon") +
                                  statisticIn(folder / "memory.stat", "shmem");
            budget = {std::min(budget.total, limit),
                      std::min(budget.available, limit - std::min(limit, held))};
        }
    }
    return budget;
}

uint64_t peakMemoryOf(int process)
{
    return statisticIn(fmt::format("/proc/{}/status", process), "VmHWM:") * kKibibyte;
}

} // namespace nnpipe

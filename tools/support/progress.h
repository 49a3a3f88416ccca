#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace nnpipe {

/* A bar on standard error if that is a terminal, and otherwise one plain line at the end. */
class Progress
{
public:
    enum class Unit { Bytes, Items };

    Progress(std::string title, Unit unit);
    Progress(const Progress &) = delete;
    Progress &operator=(const Progress &) = delete;
    /* Clears an unfinished bar, so that an error starts on a clean line. */
    ~Progress();

    /* `total` is 0 while it is unknown. */
    void update(int64_t done, int64_t total) noexcept;
    void finish();

private:
    void show() const noexcept;

    std::string title_;
    Unit unit_;
    bool terminal_;
    int64_t done_ = 0;
    int64_t total_ = 0;
    std::chrono::steady_clock::time_point shown_;
};

} // namespace nnpipe

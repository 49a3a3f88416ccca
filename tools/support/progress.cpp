#include "tools/support/progress.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include <unistd.h>

namespace nnpipe {

namespace {

constexpr const char *kClearLine = "\r\033[K";
constexpr std::string_view kFullBar = "========================";

} // namespace

Progress::Progress(std::string title, Unit unit)
    : title_(std::move(title)), unit_(unit), terminal_(isatty(STDERR_FILENO))
{
}

Progress::~Progress()
{
    if (terminal_)
        std::fputs(kClearLine, stderr);
}

void Progress::update(int64_t done, int64_t total) noexcept
{
    done_ = done;
    total_ = total;
    const auto now = std::chrono::steady_clock::now();
    if (terminal_ && now - shown_ > std::chrono::milliseconds(100)) {
        shown_ = now;
        show();
    }
}

void Progress::finish()
{
    total_ = done_;
    show();
    std::fputc('\n', stderr);
}

void Progress::show() const noexcept
{
    const double share =
        total_ > 0 ? std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_)) : 0;
    const auto width = static_cast<int>(kFullBar.size());
    std::fprintf(stderr, "%s%-36.36s [%-*.*s] %3.0f%%", terminal_ ? kClearLine : "", title_.c_str(),
                 width, static_cast<int>(share * width), kFullBar.data(), share * 100);
    if (unit_ == Unit::Bytes)
        std::fprintf(stderr, " %6.1f MB", static_cast<double>(done_) / 1e6);
    else
        std::fprintf(stderr, " %" PRId64 " of %" PRId64, done_, total_);
}

} // namespace nnpipe

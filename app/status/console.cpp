#include "app/status/console.h"

#include <algorithm>

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include "app/config/secrets.h"
#include "base/text.h"
#include "gst/common/handles.h"

namespace nnpipe::app {

namespace {

bool streamsAreJoined()
{
    struct stat output = {};
    struct stat errors = {};
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

winsize windowOf(int descriptor)
{
    winsize window = {};
    ioctl(descriptor, TIOCGWINSZ, &window);
    return window;
}

} // namespace

std::string printable(std::string_view text)
{
    const std::string hidden = hideSecrets(text);
    std::string valid = StringPtr(g_utf8_make_valid(hidden.data(), std::ssize(hidden))).get();
    std::ranges::replace_if(
        valid, [](char c) { return g_ascii_iscntrl(c) && c != '\n'; }, ' ');
    return valid;
}

Console::Console(Level least, bool outputIsTaken)
    : least_(least), errors_(STDERR_FILENO), ownOutput_(STDOUT_FILENO),
      output_(streamsAreJoined() ? errors_ : ownOutput_),
      reports_(outputIsTaken ? errors_ : output_),
      reportsDescriptor_(outputIsTaken ? STDERR_FILENO : STDOUT_FILENO)
{
}

void Console::say(Level level, const std::string &text)
{
    if (level < least_)
        return;
    const std::lock_guard lock(mutex_);
    eraseTable();
    errors_.put(
        fmt::format("nnpipe: {}{}\n", level == Level::Error ? "error: " : "", printable(text)));
    drawTable();
}

void Console::sayOnce(Level level, const std::string &text)
{
    constexpr size_t kMostRemembered = 1000;
    std::unique_lock lock(mutex_);
    if (said_.size() > kMostRemembered)
        said_.clear();
    const bool isNew = said_.insert(text).second;
    lock.unlock();
    if (isNew)
        say(level, text);
}

void Console::sayAll(const Diagnostics &diagnostics)
{
    for (const Diagnostics::Diagnostic &problem : diagnostics.sorted())
        say(problem.isError ? Level::Error : Level::Warning, problem.text);
}

bool Console::isTerminal() const
{
    return isatty(reportsDescriptor_) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

size_t Console::columns() const
{
    return windowOf(reportsDescriptor_).ws_col;
}

void Console::report(const std::string &lines)
{
    const std::lock_guard lock(mutex_);
    eraseTable();
    table_.clear();
    tableRows_ = 0;
    reports_.put(printable(lines));
}

void Console::showTable(const std::string &lines)
{
    const std::lock_guard lock(mutex_);
    eraseTable();
    table_ = printable(lines);
    drawTable();
}

void Console::print(const std::string &text)
{
    output_.put(text);
}

void Console::flush(Clock::time_point deadline, const std::stop_token &stop) const
{
    errors_.waitUntilEmpty(deadline, stop);
    ownOutput_.waitUntilEmpty(deadline, stop);
}

void Console::eraseTable()
{
    if (tableRows_ > 0)
        reports_.put(fmt::format("\r\033[{}A\033[J", tableRows_));
}

/* What wraps or scrolls away could not be erased, so wrapping is off and the rows are limited. */
void Console::drawTable()
{
    if (table_.empty())
        return;
    const winsize window = windowOf(reportsDescriptor_);
    std::vector<std::string> rows;
    for (const std::string &row : words(table_, "\n")) {
        if (window.ws_row == 0 || rows.size() + 1 < window.ws_row)
            rows.push_back(
                fmt::format("{:.{}}\n", row, window.ws_col ? window.ws_col : row.size()));
    }
    tableRows_ = rows.size();
    reports_.put("\033[?7l" + join(rows, "") + "\033[?7h");
}

} // namespace nnpipe::app

#include "publish/line_file.h"

#include <climits>
#include <fstream>
#include <map>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "publish/csv.h"

namespace nnpipe {

namespace {

/* Keeps other processes from writing to a pipe. Only writes up to PIPE_BUF are whole without. */
class PipeLock
{
public:
    explicit PipeLock(int pipe) : pipe_(pipe) { set(F_WRLCK); }
    PipeLock(const PipeLock &) = delete;
    PipeLock &operator=(const PipeLock &) = delete;
    ~PipeLock() { set(F_UNLCK); }

private:
    void set(short type) const
    {
        struct flock whole = {};
        whole.l_type = type;
        fcntl(pipe_, F_SETLKW, &whole);
    }

    const int pipe_;
};

/* What follows the last newline among the first `size` bytes, or as much of it as any line has. */
std::string lastPartOf(std::ifstream file, off_t size)
{
    constexpr off_t kLongestLine = off_t{64} << 20;
    std::string text;
    for (off_t wanted = 1; std::ssize(text) < std::min(size, kLongestLine); wanted *= 64) {
        text.resize(std::min({wanted, size, kLongestLine}));
        if (!file.seekg(size - std::ssize(text)).read(text.data(), std::ssize(text)))
            return "";
        if (const size_t newline = text.rfind('\n'); newline != std::string::npos)
            return text.substr(newline + 1);
    }
    return text;
}

} // namespace

std::shared_ptr<LineFile> LineFile::open(const std::string &name)
{
    constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    UniqueFd file(name == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(name.c_str(), kFlags, 0666));
    struct stat status = {};
    if (!file.valid() || fstat(file.get(), &status) != 0) {
        if (errno == ENXIO)
            throw Error(ErrorKind::Output,
                        "{}: nothing is reading this pipe. Start the reader first.", name);
        throw Error(ErrorKind::Output,
                    "{}: cannot create the results file: {}. Set results to a file in a folder "
                    "that exists and is writable.",
                    name, errorText(errno));
    }

    static std::mutex mutex;
    static std::map<std::pair<dev_t, ino_t>, std::weak_ptr<LineFile>> opened;
    const std::lock_guard lock(mutex);
    std::erase_if(opened, [](const auto &entry) { return entry.second.expired(); });
    std::weak_ptr<LineFile> &entry = opened[{status.st_dev, status.st_ino}];
    std::shared_ptr<LineFile> shared = entry.lock();
    if (!shared)
        entry = shared = std::make_shared<LineFile>(std::move(file), status);
    return shared;
}

LineFile::LineFile(UniqueFd file, const struct stat &status)
    : file_(std::move(file)), mode_(status.st_mode)
{
}

bool LineFile::isDeleted() const
{
    return isRegular() && nnpipe::isDeleted(file_.get());
}

/* Each process that writes holds a shared lock, so only the first of them can empty the file. */
int LineFile::begin(bool afresh)
{
    const std::lock_guard lock(mutex_);
    if (std::exchange(begun_, true) || !isRegular())
        return 0;
    if (afresh && (flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        ftruncate(file_.get(), 0) != 0)
        return errno;

    /* Another writer's exclusive lock lasts a moment, but another program's may never end. */
    for (int tries = 0;
         tries < 100 && flock(file_.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return 0;
}

bool LineFile::canGoOnWith(std::string_view header) const
{
    std::string start(header.size(), '\0');
    std::ifstream file(isRegular() ? readablePath() : "");
    start.resize(file.read(start.data(), std::ssize(start)).gcount());
    return header.starts_with(start);
}

int LineFile::append(std::string_view line, std::string_view header, const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    const uint64_t own = nextTurn_++;
    turnEnded_.wait(lock, [&] { return turn_ == own; });
    lock.unlock();
    const int failure = stop.stop_requested() ? ECANCELED : appendInTurn(line, header, stop);
    lock.lock();
    turn_++;
    turnEnded_.notify_all();
    return failure;
}

int LineFile::appendInTurn(std::string_view line, std::string_view header,
                           const std::stop_token &stop)
{
    const bool first = !std::exchange(hasBeenWritten_, true);
    if (first && isRegular())
        needsNewline_ = !removeTornLine(!header.empty());
    /* Log rotation may empty a file at any time. */
    std::string withHeader;
    if (!header.empty() && (isRegular() ? lseek(file_.get(), 0, SEEK_END) == 0 : first))
        line = withHeader = fmt::format("{}{}", header, line);

    if (S_ISFIFO(mode_)) {
        const PipeLock lock(file_.get());
        return waitForRoomInPipe(line.size(), stop) ? writeAll(line) : ECANCELED;
    }
    if (!isRegular())
        return writeAll(line);

    std::string_view newline = needsNewline_ ? "\n" : "";
    if (const int failure = writeAll(newline))
        return failure;
    std::string_view rest = line;
    const int failure = writeAll(rest);
    needsNewline_ = failure && rest.size() < line.size() && !takeBack(line.size() - rest.size());
    return failure;
}

/* A line is begun only when all of it fits, so that a stop leaves no half of one in the pipe. */
bool LineFile::waitForRoomInPipe(size_t bytes, const std::stop_token &stop) const
{
    constexpr int kLongestPauseMs = 20;
    const auto needed = static_cast<int>(std::min<size_t>(bytes, INT_MAX / 4));
    if (fcntl(file_.get(), F_GETPIPE_SZ) < needed)
        fcntl(file_.get(), F_SETPIPE_SZ, needed);
    const int capacity = fcntl(file_.get(), F_GETPIPE_SZ);

    for (int pause = 1; !stop.stop_requested(); pause = std::min(2 * pause, kLongestPauseMs)) {
        pollfd pipe = {file_.get(), POLLOUT, 0};
        if (poll(&pipe, 1, kLongestPauseMs) <= 0)
            continue;
        /* A pipe holds pages, which may be only half full, and the first and last even less. */
        int unread = 0;
        if (needed <= PIPE_BUF || (pipe.revents & POLLERR) ||
            ioctl(file_.get(), FIONREAD, &unread) != 0 || unread == 0 ||
            2 * unread + needed + 3 * getpagesize() <= capacity)
            return true;
        std::this_thread::sleep_for(std::chrono::milliseconds(pause));
    }
    return false;
}

/* Leaves in `bytes` what it could not write, and returns an errno value or 0. */
int LineFile::writeAll(std::string_view &bytes) const
{
    while (!bytes.empty()) {
        const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
        pollfd room = {file_.get(), POLLOUT, 0};
        if (count >= 0)
            bytes.remove_prefix(count);
        else if (errno == EAGAIN)
            poll(&room, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* Removes the bytes before the file's position, unless another process has written after them. */
bool LineFile::takeBack(size_t bytes) const
{
    const off_t end = lseek(file_.get(), 0, SEEK_CUR);
    const off_t start = end - static_cast<off_t>(bytes);
    struct stat status = {};
    return fstat(file_.get(), &status) == 0 && status.st_size == end &&
           ftruncate(file_.get(), start) == 0 && lseek(file_.get(), start, SEEK_SET) == start;
}

/*
 * A kill can leave half a line, and a loss of power zeros. Any other text stays. Returns whether
 * the file now ends where a line can begin.
 */
bool LineFile::removeTornLine(bool isCsv) const
{
    if (!(fcntl(file_.get(), F_GETFL) & O_APPEND))
        return true;
    const std::string last =
        lastPartOf(std::ifstream(readablePath()), lseek(file_.get(), 0, SEEK_END));
    if (last.empty())
        return true;
    const bool torn = last[0] == '\0' || (isCsv ? !isWholeCsvRow(last)
                                                : last[0] == '{' && !nlohmann::json::accept(last));
    return torn && takeBack(last.size());
}

std::string LineFile::readablePath() const
{
    return fmt::format("/proc/self/fd/{}", file_.get());
}

} // namespace nnpipe

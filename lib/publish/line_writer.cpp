#include "publish/line_writer.h"

#include <array>
#include <climits>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/error.h"
#include "core/files.h"

namespace nnpipe {

namespace {

/* Half a minute of video, which outlasts an SD card's pauses. */
/* A line with raw tensors can be megabytes long. */
constexpr size_t kMostBytes = size_t{32} << 20;
constexpr size_t kMostLines = 1024;
/* How long a reader may stay silent before a closing writer gives up on it. */
constexpr int kPatienceMs = 1000;

/* Each writer holds a shared lock, so only the first of several that name one file empties it. */
bool startAfresh(const UniqueFd &file)
{
    struct stat status = {};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    const bool inUse = flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!inUse && ftruncate(file.get(), 0) != 0)
        return false;

    /* The first writer's exclusive lock lasts a moment, but a stranger's may last for ever. */
    for (int tries = 0;
         tries < 100 && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return true;
}

UniqueFd openDestination(const std::string &destination)
{
    /* O_APPEND keeps lines whole when two elements name one file. */
    constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK;
    UniqueFd file(destination == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(destination.c_str(), kFlags, 0666));
    if (file.valid() && (destination == "-" || startAfresh(file)))
        return file;
    if (errno == ENXIO)
        throw Error(Fault::Output, "{}: nothing is reading this pipe. Start the reader first.",
                    destination);
    throw Error(Fault::Output,
                "{}: cannot create the results file: {}. Set results to a file in a folder that "
                "exists and is writable.",
                destination, errorText(errno));
}

} // namespace

LineWriter::LineWriter(std::string destination)
    : destination_(std::move(destination)), file_(openDestination(destination_)),
      closing_(eventfd(0, EFD_CLOEXEC)), thread_(&LineWriter::work, this)
{
}

LineWriter::~LineWriter()
{
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    eventfd_write(closing_.get(), 1);
    thread_.join();
}

UniqueFd LineWriter::hold(const std::string &file)
{
    UniqueFd held(open(file.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
    flock(held.get(), LOCK_SH | LOCK_NB);
    return held;
}

void LineWriter::write(std::string line)
{
    line += '\n';
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
        return (lines_.size() < kMostLines && bytes_ < kMostBytes) || interrupted_ || failure_;
    });
    throwIfFailed();
    bytes_ += line.size();
    lines_.push_back(std::move(line));
    changed_.notify_all();
}

void LineWriter::drain()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return lines_.empty() || interrupted_ || failure_; });
    throwIfFailed();
}

void LineWriter::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    interrupted_ = interrupted;
    changed_.notify_all();
}

void LineWriter::work() noexcept
{
    /* A closed pipe must give EPIPE here, not end the host. The mask is this thread's alone. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    std::unique_lock lock(mutex_);
    while (!failure_) {
        changed_.wait(lock, [&] { return !lines_.empty() || stopping_; });
        if (lines_.empty())
            return;
        const std::string_view line = lines_.front();
        lock.unlock();
        const int failure = writeOut(line);
        lock.lock();
        failure_ = failure;
        bytes_ -= line.size();
        lines_.pop_front();
        changed_.notify_all();
    }
}

/* Returns an errno value, or 0. */
int LineWriter::writeOut(std::string_view bytes) const
{
    /* Standard output may be a blocking pipe, where only PIPE_BUF bytes are sure not to wait. */
    const size_t most = destination_ == "-" ? PIPE_BUF : bytes.size();
    while (!bytes.empty()) {
        std::array<pollfd, 2> events = {{{file_.get(), POLLOUT, 0}, {closing_.get(), POLLIN, 0}}};
        if (poll(events.data(), events.size(), -1) < 0)
            continue;
        if (!events[0].revents && poll(events.data(), 1, kPatienceMs) <= 0)
            return ETIMEDOUT;

        const ssize_t count = ::write(file_.get(), bytes.data(), std::min(bytes.size(), most));
        if (count >= 0)
            bytes.remove_prefix(count);
        else if (errno != EINTR && errno != EAGAIN)
            return errno;
    }
    return 0;
}

void LineWriter::throwIfFailed() const
{
    if (failure_)
        throw Error(Fault::Output, "{}: cannot write the results: {}. {}",
                    destination_ == "-" ? "Standard output" : destination_, errorText(failure_),
                    failure_ == EPIPE ? "Keep its reader running."
                                      : "Free some space, or set results to another place.");
}

} // namespace nnpipe

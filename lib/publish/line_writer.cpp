#include "publish/line_writer.h"

#include <csignal>
#include <deque>
#include <optional>

#include <fcntl.h>
#include <sys/file.h>

#include "base/files.h"
#include "publish/csv.h"
#include "publish/line_file.h"

namespace nnpipe {

namespace {

using Clock = std::chrono::steady_clock;

/* Half a minute of video, which outlasts an SD card's pauses. */
constexpr size_t kMostLines = 1024;
/* A line with raw tensors can be megabytes long. */
constexpr size_t kMostBytes = size_t{32} << 20;
constexpr std::chrono::milliseconds kLongestClose(1000);
/* For the other streams of a pipeline, once one has waited that long for the same reader. */
constexpr std::chrono::milliseconds kShortestClose(30);
constexpr std::chrono::milliseconds kDiskRetry(100);
constexpr std::chrono::seconds kLongestFullDisk(1);
/* An SD card may pause for seconds. */
constexpr std::chrono::seconds kLongestWrite(10);

bool meansNoSpace(int failure)
{
    return failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
}

const char *remedyFor(int failure)
{
    if (failure == 0)
        return "Send end of stream before stopping, which waits for them.";
    if (failure == ENOENT)
        return "Create its folder again, or set results to another place.";
    return failure == EPIPE ? "Keep its reader running."
                            : "Free some space, or set results to another place.";
}

} // namespace

struct LineWriter::State {
    const std::string destination;
    /* A relative name keeps its meaning if the process changes its folder. */
    const Path path;
    const std::chrono::milliseconds diskTimeout;
    const std::string_view header = isCsvName(destination) ? kCsvHeader : "";

    /* Guards `notify`, and is held around it. No other lock is held then. */
    std::mutex notifyMutex;
    MessageCallback notify;

    /* Guards the members below it. The first line stays in the queue while it is written. */
    std::mutex mutex;
    std::condition_variable_any changed;
    std::shared_ptr<LineFile> file;
    std::deque<std::string> lines;
    size_t bytes = 0;
    size_t written = 0;
    /* A file may have no name from the start. */
    const bool hadName = destination != "-" && !file->isDeleted();
    /* Its file is to hold all of its lines, so it cannot go on in a new one. */
    bool isJob = false;
    bool reopens = false;
    bool interrupted = false;
    /* Since when the disk has been full or the folder missing, and the errno value for that. */
    std::optional<Clock::time_point> blockedSince;
    int blockedBy = 0;
    /* When the write of the first line began. */
    std::optional<Clock::time_point> writingSince;
    int failure = 0;
    /* How many lines an error has said are missing. */
    size_t reported = 0;
    bool ended = false;

    std::string name() const { return destination == "-" ? "Standard output" : destination; }
    void warn(const std::string &text);
    void work(const std::stop_token &stop) noexcept;
    bool isGone() const { return hadName && file->isDeleted(); }
    void reopenFile(std::unique_lock<std::mutex> &lock);
    void writeFirst(std::unique_lock<std::mutex> &lock, const std::stop_token &stop);
    void throwIfFailed();
};

LineWriter::LineWriter(const std::string &destination, MessageCallback warn,
                       std::chrono::milliseconds diskTimeout)
    : state_(new State{.destination = destination,
                       .path = std::filesystem::absolute(destination),
                       .diskTimeout = diskTimeout,
                       .notify = std::move(warn),
                       .file = LineFile::open(destination)}),
      thread_([state = state_](const std::stop_token &stop) { state->work(stop); })
{
}

LineWriter::~LineWriter()
{
    State &state = *state_;
    std::unique_lock lock(state.mutex);
    const bool waitedBefore = Clock::now() < state.file->lastTimeout.load() + kLongestClose;
    if (!state.changed.wait_for(lock, waitedBefore ? kShortestClose : kLongestClose,
                                [&] { return state.lines.empty() || state.failure; }))
        state.file->lastTimeout = Clock::now();

    lock.unlock();
    thread_.request_stop();
    lock.lock();
    if (!state.lines.empty() &&
        !state.changed.wait_for(lock, kShortestClose, [&] { return state.ended; }))
        thread_.detach();
    const size_t lost = state.lines.size();
    const bool isFirstReport = lost > state.reported;
    const int cause = state.blockedSince ? state.blockedBy : state.failure;
    lock.unlock();

    if (isFirstReport)
        state.warn(fmt::format("{}: {} lines of results were not written before the stop. {}",
                               state.name(), lost, remedyFor(cause)));
    const std::lock_guard silence(state.notifyMutex);
    state.notify = nullptr;
}

UniqueFd LineWriter::hold(const std::string &file)
{
    if (file == "-")
        return UniqueFd();
    UniqueFd held(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
    flock(held.get(), LOCK_SH | LOCK_NB);
    return held;
}

void LineWriter::begin(Mode mode)
{
    std::unique_lock lock(state_->mutex);
    const std::shared_ptr<LineFile> file = state_->file;
    state_->isJob = mode == Mode::Afresh;
    lock.unlock();
    if (const int failure = file->begin(mode == Mode::Afresh && destination() != "-"))
        throw Error(ErrorKind::Output,
                    "{}: cannot start the results file afresh: {}. Set results to another file.",
                    destination(), errorText(failure));
    if (state_->header.empty())
        return;
    if (!file->canGoOnWith(state_->header))
        throw Error(
            ErrorKind::Output,
            "{}: rows cannot be added to it, since it does not start with our columns. Move "
            "it away, or set results to another file.",
            destination());
    /* A job that finds nothing still gives the header. */
    enqueue("", true);
}

void LineWriter::write(std::string line)
{
    enqueue(std::move(line), true);
}

void LineWriter::writeAtOnce(std::string line)
{
    enqueue(std::move(line), false);
}

bool LineWriter::offer(std::string line)
{
    std::unique_lock lock(state_->mutex);
    if (state_->bytes >= kMostBytes)
        return false;
    lock.unlock();
    enqueue(std::move(line), false);
    return true;
}

void LineWriter::enqueue(std::string line, bool waits)
{
    if (!line.empty() && !line.ends_with('\n'))
        line += '\n';
    State &state = *state_;
    std::unique_lock lock(state.mutex);
    state.changed.wait(lock, [&] {
        return (state.lines.size() < kMostLines && state.bytes < kMostBytes) || state.interrupted ||
               state.failure || !waits;
    });
    state.bytes += line.size();
    state.lines.push_back(std::move(line));
    state.changed.notify_all();
    state.throwIfFailed();
}

void LineWriter::drain()
{
    State &state = *state_;
    std::unique_lock lock(state.mutex);
    state.changed.wait(lock,
                       [&] { return state.lines.empty() || state.interrupted || state.failure; });
    if (state.isJob && !state.failure && state.isGone())
        state.failure = ENOENT;
    state.throwIfFailed();
}

void LineWriter::check() const
{
    const std::lock_guard lock(state_->mutex);
    state_->throwIfFailed();
}

void LineWriter::reopen()
{
    const std::lock_guard lock(state_->mutex);
    state_->reopens = destination() != "-" && state_->file->isRegular();
    state_->changed.notify_all();
}

void LineWriter::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(state_->mutex);
    state_->interrupted = interrupted;
    state_->changed.notify_all();
}

const std::string &LineWriter::destination() const
{
    return state_->destination;
}

size_t LineWriter::waiting() const
{
    const std::lock_guard lock(state_->mutex);
    return state_->lines.size();
}

bool LineWriter::isBlocked() const
{
    const std::lock_guard lock(state_->mutex);
    const Clock::time_point now = Clock::now();
    return now - state_->blockedSince.value_or(now) >= kLongestFullDisk ||
           now - state_->writingSince.value_or(now) >= kLongestWrite;
}

void LineWriter::State::warn(const std::string &text)
{
    const std::lock_guard lock(notifyMutex);
    if (notify)
        notify(text);
}

void LineWriter::State::work(const std::stop_token &stop) noexcept
{
    /* A closed pipe or a limit on a file's size must give an error here, and not end the host. */
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    std::unique_lock lock(mutex);
    try {
        while (!failure && changed.wait(lock, stop, [&] { return !lines.empty() || reopens; }) &&
               !stop.stop_requested()) {
            const bool gone = isGone();
            if (gone && isJob)
                failure = ENOENT;
            else if (std::exchange(reopens, false) || gone)
                reopenFile(lock);
            if (!failure && !lines.empty())
                writeFirst(lock, stop);
            changed.notify_all();
        }
    } catch (const std::exception &) {
        if (!lock)
            lock.lock();
        failure = ENOMEM;
    }
    ended = true;
    changed.notify_all();
}

void LineWriter::State::reopenFile(std::unique_lock<std::mutex> &lock)
{
    lock.unlock();
    try {
        std::shared_ptr<LineFile> named = LineFile::open(path);
        named->begin(false);
        lock.lock();
        file.swap(named);
    } catch (const Error &error) {
        if (!file->isDeleted())
            warn(fmt::format("{} Until it is reopened, results go to the earlier file.",
                             error.what()));
        lock.lock();
    }
}

void LineWriter::State::writeFirst(std::unique_lock<std::mutex> &lock, const std::stop_token &stop)
{
    const std::string_view line = lines.front();
    writingSince = Clock::now();
    lock.unlock();
    const int result = isGone() ? ENOENT : file->append(line, header, stop);
    lock.lock();
    writingSince.reset();
    if (result == 0) {
        blockedSince.reset();
        written += line.empty() ? 0 : 1;
        bytes -= line.size();
        lines.pop_front();
        return;
    }
    if (!(meansNoSpace(result) || result == ENOENT) || !file->isRegular() ||
        (blockedSince && Clock::now() - *blockedSince >= diskTimeout)) {
        failure = result == ECANCELED ? 0 : result;
        return;
    }
    blockedBy = result;
    if (!blockedSince) {
        blockedSince = Clock::now();
        lock.unlock();
        warn(fmt::format("{}: cannot write the results: {}. They wait for up to {} s. {}", name(),
                         errorText(result), diskTimeout.count() / 1000, remedyFor(result)));
        lock.lock();
    }
    changed.wait_for(lock, stop, kDiskRetry, [&] { return reopens; });
}

void LineWriter::State::throwIfFailed()
{
    if (!failure)
        return;
    reported = lines.size();
    if (isJob && failure == ENOENT)
        throw Error(ErrorKind::Output,
                    "{}: it was deleted while it was being written, with {} lines of results. Run "
                    "the job again.",
                    name(), written + reported);
    throw Error(ErrorKind::Output, "{}: cannot write the results: {}. {} {} missing{}. {}", name(),
                errorText(failure), reported, reported == 1 ? "line is" : "lines are",
                isJob ? ", besides those of any later frames" : "", remedyFor(failure));
}

} // namespace nnpipe

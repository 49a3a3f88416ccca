#include "zones/counts_file.h"

#include <utility>

#include <fcntl.h>
#include <sys/file.h>

#include <glib.h>

#include "base/handle.h"

namespace nnpipe {

namespace {

using namespace std::chrono_literals;

/* Flash wears out. After a quiet time a few writes go at once, and then one in each interval. */
constexpr auto kWriteInterval = 1s;
constexpr int kWritesAtOnce = 3;
/* For counts in which objects have only moved. */
constexpr auto kJournalInterval = 100ms;
constexpr auto kOldestJournal = 500ms;
constexpr size_t kLargestFile = size_t(256) << 20;

/* A link is followed, so that it is not replaced and shares the lock of its target. */
Path resolved(const Path &path)
{
    std::error_code failed;
    Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), failed);
    return failed ? path : real;
}

Path lockFileOf(const Path &path)
{
    return path.string() + ".lock";
}

UniqueFd takeLock(const Path &path)
{
    /* An element that is being replaced may need a moment to stop. */
    constexpr int kTries = 20;

    UniqueFd lock;
    if (g_mkdir_with_parents(path.parent_path().c_str(), 0777) == 0 &&
        access(path.parent_path().c_str(), W_OK) == 0)
        lock = UniqueFd(open(lockFileOf(path).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    for (int tries = 1; lock.valid(); tries++) {
        if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0)
            return lock;
        if (errno != EWOULDBLOCK)
            break;
        if (tries == kTries)
            throw Error(ErrorKind::Output,
                        "{}: another element or program keeps its counts in this file. Stop that "
                        "one, or give each its own counts-file.",
                        path.string());
        std::this_thread::sleep_for(25ms);
    }
    throw Error(ErrorKind::Output,
                "{}: cannot keep the counts here: {}. Set counts-file to a file in a writable "
                "folder.",
                path.string(), errorText(errno));
}

std::optional<SavedCounts> readWithJournal(const Path &path)
{
    std::error_code failed;
    if (!std::filesystem::exists(path, failed) && !failed)
        return std::nullopt;
    const bool empty = std::filesystem::file_size(path, failed) == 0;
    SavedCounts saved =
        parseCounts(empty ? "" : readStart(path, "counts file", kLargestFile), path);
    try {
        SavedCounts later = parseCounts(readStart(lockFileOf(path), "journal", kLargestFile), path);
        return later.time >= saved.time ? later : saved;
    } catch (const Error &) {
        /* The journal is blank, or a loss of power has torn it. */
        return saved;
    }
}

} // namespace

CountsFile::CountsFile(const Path &path, MessageCallback warn)
    : path_(resolved(path)), warn_(std::move(warn)), lock_(takeLock(path_)),
      journalBytes_(std::max<off_t>(lseek(lock_.get(), 0, SEEK_END), 0)),
      thread_(&CountsFile::work, this)
{
}

CountsFile::~CountsFile()
{
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

std::optional<SavedCounts> CountsFile::load() const
{
    return readWithJournal(path_);
}

/* The journal never gives its blocks back, and has room to grow, so a full disk takes it too. */
bool CountsFile::writeJournal(std::string text)
{
    constexpr size_t kLeastRoom = 4096;
    if (2 * text.size() > journalBytes_)
        journalBytes_ = 3 * text.size() + kLeastRoom;
    const ssize_t needed = std::ssize(text);
    /* Spaces cover the rest of a longer text, so that there is only one write. */
    text.resize(journalBytes_, ' ');
    return pwrite(lock_.get(), text.data(), text.size(), 0) >= std::max<ssize_t>(needed, 1);
}

void CountsFile::save(SavedCounts counts, bool hasEvents)
{
    const std::lock_guard lock(mutex_);
    /* work() reports a full disk. */
    if ((hasEvents || Clock::now() >= journalDue_) && writeJournal(formatCounts(counts)))
        journalDue_ = Clock::now() + kJournalInterval;
    waiting_ = std::move(counts);
    changed_.notify_one();
}

bool CountsFile::isJournalOld()
{
    const std::lock_guard lock(mutex_);
    return Clock::now() >= journalDue_ + kOldestJournal;
}

void CountsFile::renewJournal(const SavedCounts &counts)
{
    const std::lock_guard lock(mutex_);
    writeJournal(formatCounts(counts));
    journalDue_ = Clock::now() + kJournalInterval;
}

void CountsFile::work()
{
    Clock::time_point due = Clock::now() - (kWritesAtOnce - 1) * kWriteInterval;
    bool failing = false;

    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait_until(lock, due, [&] { return closing_; });
        changed_.wait(lock, [&] { return closing_ || waiting_; });
        std::optional<SavedCounts> counts = std::exchange(waiting_, std::nullopt);
        if (!counts)
            return;
        const bool last = closing_;
        lock.unlock();

        const std::string failure = write(*counts);
        /* Nothing else writes the journal by now, and it counts only beside the file. */
        const bool isInJournal =
            last && !failure.empty() && isFile(path_) && writeJournal(formatCounts(*counts));
        if (!failure.empty() && (last || !failing) && !isInJournal)
            warn_(fmt::format("{}: cannot save the counts: {}. {}", path_.string(), failure,
                              last ? "The next run will go on from older counts."
                                   : "Counting goes on, and saving is tried again each second."));
        failing = !failure.empty();
        due = std::max(due, Clock::now() - (failing ? 0 : kWritesAtOnce - 1) * kWriteInterval) +
              kWriteInterval;

        lock.lock();
        if (!failing && !waiting_)
            writeJournal("");
        if (failing && !last && !waiting_)
            waiting_ = std::move(counts);
    }
}

std::string CountsFile::write(const SavedCounts &counts)
{
    try {
        /* The folder may have been deleted. */
        if (isDeleted(lock_.get())) {
            UniqueFd renewed = takeLock(path_);
            const std::lock_guard lock(mutex_);
            lock_ = std::move(renewed);
        }
        const std::string text = formatCounts(counts);
        GError *failure = nullptr;
        g_file_set_contents_full(path_.c_str(), text.data(), std::ssize(text),
                                 G_FILE_SET_CONTENTS_CONSISTENT, 0666, &failure);
        const Handle<GError, g_error_free> owned(failure);
        return failure ? failure->message : "";
    } catch (const std::exception &error) {
        return error.what();
    }
}

SavedCounts peekAtCountsFile(const Path &path)
try {
    return readWithJournal(resolved(path)).value_or(SavedCounts());
} catch (const Error &) {
    return {};
}

void moveCountsFile(const Path &from, const Path &to)
{
    std::error_code failed;
    std::filesystem::rename(from, to, failed);
    if (failed)
        throw Error(ErrorKind::Output,
                    "{}: the counts cannot be moved: {}. Make its folder writable.", from.string(),
                    failed.message());
    /* After a kill, the journals are later than their files. */
    std::filesystem::remove(lockFileOf(to), failed);
    std::filesystem::rename(lockFileOf(from), lockFileOf(to), failed);
}

/* The rest of it still holds: the size that zones were drawn on, and who is inside. */
void resetCountsFile(const Path &path)
{
    if (!isFile(path))
        return;
    std::string failure;
    {
        CountsFile file(path, [&](const std::string &text) { failure = text; });
        try {
            SavedCounts saved = file.load().value_or(SavedCounts());
            for (SavedCounts::Place &place : saved.places) {
                place.classes.clear();
                place.intervals.clear();
                place.since = std::chrono::system_clock::now();
            }
            file.save(std::move(saved));
        } catch (const Error &) {
            if (std::error_code failed; !std::filesystem::remove(path, failed))
                failure =
                    fmt::format("{}: the counts cannot be reset: {}. Make its folder writable.",
                                path.string(), failed.message());
        }
    }
    if (!failure.empty())
        throw Error(ErrorKind::Output, "{}", failure);
}

} // namespace nnpipe

#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/unique_fd.h"
#include "zones/saved_counts.h"

namespace nnpipe {

/*
 * Keeps one stream's counts on disk. Its own thread writes them, and may call `warn`. Until it has,
 * they are in a journal. That is never synced, so it wears no flash and outlives only the process.
 */
class CountsFile
{
public:
    /* Makes the folder. Throws Error if it cannot, or if the file is in use. */
    CountsFile(const Path &path, MessageCallback warn);
    /* Writes what is still waiting. */
    ~CountsFile();

    /* Nothing if there is no file yet. Throws Error for one that cannot be read. */
    std::optional<SavedCounts> load() const;
    /*
     * It does not wait for the disk. Counts that are still waiting are replaced. With `hasEvents`
     * they are in the journal when it returns, so that no event is reported again after a kill.
     */
    void save(SavedCounts counts, bool hasEvents = false);
    /* For counts that have not changed. They only get a later time, and the file stays as it is. */
    bool isJournalOld();
    void renewJournal(const SavedCounts &counts);

private:
    using Clock = std::chrono::steady_clock;

    bool writeJournal(std::string text);
    void work();
    /* Gives the cause of a failure, or an empty text. */
    std::string write(const SavedCounts &counts);

    const Path path_;
    const MessageCallback warn_;
    /* On a file of its own, since each write replaces the counts file. That is the journal too. */
    UniqueFd lock_;

    /* Guards the journal, and the members from the condition to the thread. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::optional<SavedCounts> waiting_;
    bool closing_ = false;
    size_t journalBytes_ = 0;
    Clock::time_point journalDue_;
    std::thread thread_;
};

/* The file may be in use. One that cannot be read is empty here, and for its owner to report. */
SavedCounts peekAtCountsFile(const Path &path);

/* For a file that is not in use. It replaces `to`. */
void moveCountsFile(const Path &from, const Path &to);

/* Sets the counts in a file that is not in use to 0. A file that cannot be read is removed. */
void resetCountsFile(const Path &path);

} // namespace nnpipe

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

/* Keeps one stream's counts on disk. Its own thread writes them, and may call `warn`. */
class CountsFile
{
public:
    /* Makes the folder. Throws Error if it cannot, or if the file is in use. */
    CountsFile(const Path &path, MessageCallback warn);
    /* Writes what is still waiting. */
    ~CountsFile();

    /* Nothing if there is no file yet. Throws Error for one that cannot be read. */
    std::optional<SavedCounts> load() const;
    /* Returns at once. Counts that are still waiting are replaced. */
    void save(SavedCounts counts);

private:
    void work();
    /* Gives the cause of a failure, or an empty text. */
    std::string write(const SavedCounts &counts) const;

    const Path path_;
    const MessageCallback warn_;
    /* On a file of its own, since each write replaces the counts file. */
    const UniqueFd lock_;

    /* Guards the two members below the condition. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::optional<SavedCounts> waiting_;
    bool closing_ = false;
    std::thread thread_;
};

/* Sets the counts in a file that is not in use to 0. A file that cannot be read is removed. */
void resetCountsFile(const Path &path);

} // namespace nnpipe

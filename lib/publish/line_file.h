#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include <sys/stat.h>

#include "base/unique_fd.h"

namespace nnpipe {

/*
 * A file, pipe or terminal that gets only whole lines. All who write to it in this process share
 * one object, under whatever name they opened it. Every method is thread-safe.
 */
class LineFile
{
public:
    /* Creates the file if need be, and leaves its content as it is. "-" is standard output. */
    static std::shared_ptr<LineFile> open(const std::string &name);

    LineFile(UniqueFd file, const struct stat &status);

    bool isRegular() const { return S_ISREG(mode_); }
    bool isDeleted() const;

    /*
     * Comes before the first line. Only the first call counts. It empties the file if `afresh` and
     * nobody holds a lock on it, and returns an errno value or 0.
     */
    int begin(bool afresh);

    /* Whether it is empty, or starts with that header. */
    bool canGoOnWith(std::string_view header) const;

    /*
     * The line ends with a newline. If it is the file's first, `header` goes before it. It may
     * block for as long as a reader does, and `stop` ends only
     * the wait before the first byte. It returns 0, or an errno value with the line unwritten.
     */
    int append(std::string_view line, std::string_view header, const std::stop_token &stop);

    /* When a closing writer last gave up on this file, so that the next need not wait as long. */
    std::atomic<std::chrono::steady_clock::time_point> lastTimeout;

private:
    int appendInTurn(std::string_view line, std::string_view header, const std::stop_token &stop);
    bool waitForRoomInPipe(size_t bytes, const std::stop_token &stop) const;
    int writeAll(std::string_view &bytes) const;
    bool takeBack(size_t bytes) const;
    bool removeTornLine(bool isCsv) const;
    std::string readablePath() const;

    const UniqueFd file_;
    const mode_t mode_;

    /* Guards the members below it. Writers take numbered turns, so that none is starved. */
    std::mutex mutex_;
    std::condition_variable turnEnded_;
    uint64_t nextTurn_ = 0;
    uint64_t turn_ = 0;
    bool begun_ = false;

    /* These belong to the writer whose turn it is. */
    bool hasBeenWritten_ = false;
    bool needsNewline_ = false;
};

} // namespace nnpipe

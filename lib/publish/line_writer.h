#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "core/unique_fd.h"

namespace nnpipe {

/*
 * Writes lines from a thread of its own, so that slow storage does not hold up video. No line is
 * dropped: when the queue is full, write() waits. Every method is thread-safe.
 */
class LineWriter
{
public:
    /* Starts the file afresh. "-" is standard output. */
    explicit LineWriter(std::string destination);
    /* Writes what is queued, unless the reader of a pipe has stopped reading. */
    ~LineWriter();

    /* While the result lives, a new writer adds to this file, and does not start it afresh. */
    static UniqueFd hold(const std::string &file);

    /* These throw once a write has failed. */
    void write(std::string line);
    void drain();

    /* While set, write() and drain() do not wait. */
    void setInterrupted(bool interrupted);

    const std::string &destination() const { return destination_; }

private:
    void work() noexcept;
    int writeOut(std::string_view bytes) const;
    void throwIfFailed() const;

    const std::string destination_;
    UniqueFd file_;
    /* Becomes readable when the thread should stop waiting for the file. */
    UniqueFd closing_;

    /* Guards the members below it. The first line stays in the queue while it is written. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::string> lines_;
    size_t bytes_ = 0;
    bool interrupted_ = false;
    bool stopping_ = false;
    int failure_ = 0;

    std::thread thread_;
};

} // namespace nnpipe

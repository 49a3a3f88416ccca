#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <thread>

#include "base/error.h"
#include "base/unique_fd.h"

namespace nnpipe {

/*
 * Writes lines from a thread of its own, so that slow storage does not hold up video. No line is
 * dropped: when the queue is full, write() waits. A .csv file gets its header. Every method is
 * thread-safe.
 */
class LineWriter
{
public:
    enum class Mode { Append, Afresh };

    /*
     * Opens the file, and leaves its content as it is. "-" is standard output. A full disk, or a
     * folder that has gone, is tried again for `diskTimeout`. `warn` is called on any thread, and
     * never after the destructor.
     */
    LineWriter(const std::string &destination, MessageCallback warn,
               std::chrono::milliseconds diskTimeout = std::chrono::seconds(30));
    /* Writes what is queued for up to a second, and warns of the number of lines that are left. */
    ~LineWriter();

    /* While the result lives, no writer starts this file afresh. It creates the file if need be. */
    static UniqueFd hold(const std::string &file);

    /*
     * Comes before the first line. A file that another has begun or holds is never emptied. One
     * that is deleted is started again, but with Afresh that is an error.
     */
    void begin(Mode mode);

    /* These throw once writing has failed for good. */
    void write(std::string line);
    /* It does not wait for room, so it is for a few lines only. */
    void writeAtOnce(std::string line);
    /* It never waits, and returns false if the queue has no room for the line. */
    bool offer(std::string line);
    void drain();
    void check() const;

    /* Later lines go to the file that has the name now, as after logrotate. */
    void reopen();
    /* While set, write() and drain() do not wait. */
    void setInterrupted(bool interrupted);

    const std::string &destination() const;
    /* The lines that have not been written yet. */
    size_t waiting() const;
    /* Whether the disk has been full or the folder gone for a second, or one line has been waiting
     * for ten. */
    bool isBlocked() const;

private:
    /* Shared with the thread, since a write that blocks cannot be interrupted. */
    struct State;

    void enqueue(std::string line, bool waits);

    const std::shared_ptr<State> state_;
    std::jthread thread_;
};

} // namespace nnpipe

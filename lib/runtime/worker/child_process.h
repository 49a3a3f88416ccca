#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "base/files.h"
#include "base/unique_fd.h"

namespace nnpipe {

/*
 * A program that runs in a process group of its own, so that Ctrl-C reaches only the host. Whatever
 * is left of the group is killed with this object. The host's signal handling stays as it is.
 * It is thread-safe.
 */
class ChildProcess
{
public:
    struct Command {
        /* A name with no folder is looked for on the PATH. */
        Path program;
        std::vector<std::string> arguments;
        Path folder;
        /* The child gets `socket` as descriptor `socketAs`, and no other of the host's. */
        int socket = -1;
        int socketAs = -1;
        /* What it prints then goes to the host's standard error, and is not remembered. */
        bool printsToUser = false;
    };

    /* Throws std::system_error. */
    explicit ChildProcess(const Command &command);
    ChildProcess(const ChildProcess &) = delete;
    ChildProcess &operator=(const ChildProcess &) = delete;
    ~ChildProcess();

    pid_t id() const { return id_; }
    std::chrono::nanoseconds cpuTime() const;

    /* How it ended, as in "was killed by SIGSEGV (signal 11)". Waits up to `limit` for that. */
    std::optional<std::string> awaitEnd(std::chrono::milliseconds limit);

    /* Kills the group, and waits some seconds for the child to end. False if it has not. */
    bool kill();
    bool hasBeenKilled() const { return killed_; }

    /* Readable when the child has printed something, or -1 once it can print no more. */
    int outputFd() const { return outputEnded_ ? -1 : output_.get(); }
    /* Logs and remembers what it has printed. It does not wait. */
    void readOutput();
    /* The end of what it printed. */
    std::vector<std::string> lastLines();

private:
    UniqueFd output_;
    std::atomic<bool> outputEnded_ = false;
    /* Guards printed_, and the reading of output_. */
    std::mutex mutex_;
    std::string printed_;
    pid_t id_ = 0;
    std::atomic<bool> killed_ = false;
    /* An application may reap every child itself, and then the id is no longer ours to signal. */
    std::atomic<bool> reapedByHost_ = false;
};

} // namespace nnpipe

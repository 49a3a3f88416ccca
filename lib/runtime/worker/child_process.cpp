#include "runtime/worker/child_process.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <fmt/core.h>
#include <glib.h>

#include "base/handle.h"
#include "base/text.h"

namespace nnpipe {

namespace {

using std::chrono::milliseconds;

constexpr size_t kRememberedBytes = 4096;

/* A host with its standard streams closed has descriptors that would clash with the child's. */
UniqueFd copyAbove(int fd, int least)
{
    return UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, least + 1));
}

/* Returns an errno value. */
int spawn(pid_t &id, const ChildProcess::Command &command, int output)
{
    const auto &[program, arguments, folder, socket, socketAs, printsToUser] = command;
    /* A host that has closed its standard error may have the socket or the pipe in its place. */
    const bool hasStandardError = (fcntl(STDERR_FILENO, F_GETFD) & FD_CLOEXEC) == 0;
    const UniqueFd highOutput =
        copyAbove(printsToUser && hasStandardError ? STDERR_FILENO : output, socketAs);
    const UniqueFd highSocket = copyAbove(socket, socketAs);
    if (!highOutput.valid() || !highSocket.valid())
        return errno;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const Handle<posix_spawn_file_actions_t, posix_spawn_file_actions_destroy> ownedActions(
        &actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, highOutput.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, highOutput.get(), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, highSocket.get(), socketAs);
    posix_spawn_file_actions_addclosefrom_np(&actions, socketAs + 1);
    if (isDirectory(folder))
        posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    const Handle<posix_spawnattr_t, posix_spawnattr_destroy> ownedAttributes(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);

    std::vector<const char *> words = {program.c_str()};
    for (const std::string &argument : arguments)
        words.push_back(argument.c_str());
    words.push_back(nullptr);
    return posix_spawnp(&id, program.c_str(), &actions, &attributes,
                        const_cast<char *const *>(words.data()), environ);
}

std::string describeEnd(const siginfo_t &end)
{
    if (end.si_code == CLD_EXITED)
        return fmt::format("exited with status {}", end.si_status);
    const char *name = sigabbrev_np(end.si_status);
    const char *meaning = sigdescr_np(end.si_status);
    return fmt::format("was killed by SIG{} (signal {}, {})", name ? name : "?", end.si_status,
                       end.si_status == SIGKILL ? "perhaps for lack of memory"
                       : meaning                ? meaning
                                                : "unknown");
}

} // namespace

ChildProcess::ChildProcess(const Command &command)
{
    std::array<int, 2> ends = {-1, -1};
    int failure = pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
    output_ = UniqueFd(ends[0]);
    const UniqueFd childOutput(ends[1]);
    if (!failure)
        failure = spawn(id_, command, childOutput.get());
    if (failure)
        throw std::system_error(failure, std::generic_category());
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);
}

bool ChildProcess::kill()
{
    awaitEnd({});
    if (reapedByHost_)
        return true;
    const bool again = killed_.exchange(true);
    /* Until it is reaped, the child keeps its id and its group's from being used again. */
    ::kill(-id_, SIGKILL);
    ::kill(id_, SIGKILL);
    return awaitEnd(std::chrono::seconds(again ? 1 : 5)).has_value();
}

ChildProcess::~ChildProcess()
{
    const bool ended = kill();
    if (reapedByHost_)
        return;
    const auto reap = [id = id_] { TEMP_FAILURE_RETRY(waitpid(id, nullptr, 0)); };
    if (ended) {
        reap();
        return;
    }
    /* A process that is stuck in a driver dies only when that lets go of it. */
    try {
        std::thread(reap).detach();
    } catch (const std::system_error &) {
        return;
    }
}

std::chrono::nanoseconds ChildProcess::cpuTime() const
{
    clockid_t clock = 0;
    timespec time = {};
    if (clock_getcpuclockid(id_, &clock) == 0)
        clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::optional<std::string> ChildProcess::awaitEnd(milliseconds limit)
{
    for (milliseconds waited(0);; waited++) {
        siginfo_t end = {};
        if (!reapedByHost_ && waitid(P_PID, id_, &end, WEXITED | WNOHANG | WNOWAIT) != 0)
            reapedByHost_ = true;
        if (reapedByHost_)
            return "ended in a way that is unknown, since the application reaps its children";
        if (end.si_pid != 0)
            return describeEnd(end);
        if (waited >= limit)
            return std::nullopt;
        readOutput();
        std::this_thread::sleep_for(milliseconds(1));
    }
}

void ChildProcess::readOutput()
{
    /* As much as a pipe holds, so that a child that never stops printing cannot keep us here. */
    constexpr int kMostReads = 16;
    std::array<char, 4096> buffer;
    const std::lock_guard lock(mutex_);
    for (int i = 0; i < kMostReads && !outputEnded_; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it does not block. */
        const ssize_t count = read(output_.get(), buffer.data(), buffer.size());
        if (count == 0)
            outputEnded_ = true;
        if (count <= 0)
            return;
        const std::string_view text(buffer.data(), count);
        for (const std::string &line : words(text, "\r\n"))
            g_log("nnpipe-worker", G_LOG_LEVEL_DEBUG, "%s", line.c_str());
        printed_ += text;
        printed_.erase(0, std::max(printed_.size(), kRememberedBytes) - kRememberedBytes);
    }
}

std::vector<std::string> ChildProcess::lastLines()
{
    constexpr size_t kLines = 10;
    constexpr size_t kLongestLine = 300;
    readOutput();
    const std::lock_guard lock(mutex_);
    std::vector<std::string> lines;
    for (std::string line : words(printed_, "\r\n")) {
        std::replace_if(
            line.begin(), line.end(), [](char c) { return g_ascii_iscntrl(c); }, ' ');
        if (!trim(line).empty())
            lines.emplace_back(trim(line).substr(0, kLongestLine));
    }
    lines.erase(lines.begin(),
                lines.end() - static_cast<ptrdiff_t>(std::min(lines.size(), kLines)));
    return lines;
}

} // namespace nnpipe

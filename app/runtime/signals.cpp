#include "app/runtime/signals.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <string_view>
#include <tuple>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

namespace nnpipe::app {

namespace {

/* A terminal that closes sends SIGHUP too. Under nohup, that is no reason to stop. */
std::optional<int> findTerminal()
{
    if (struct sigaction hangUp = {};
        sigaction(SIGHUP, nullptr, &hangUp) == 0 && hangUp.sa_handler == SIG_IGN)
        return std::nullopt;
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (isatty(descriptor))
            return descriptor;
    }
    return std::nullopt;
}

UniqueFd takeSignals()
{
    /* A closed pipe or a file at its size limit is an error to report, and no reason to die. */
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR1);
    /* A blocked signal is queued even if it is ignored, as under nohup. */
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

} // namespace

Signals::Signals(Control &control)
    : terminal_(findTerminal()), control_(control), signals_(takeSignals()),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)), closing_(eventfd(0, EFD_CLOEXEC)),
      thread_(&Signals::listen, this)
{
}

Signals::~Signals()
{
    eventfd_write(closing_.get(), 1);
    thread_.join();
}

void Signals::exitAfter(std::chrono::milliseconds timeout, int status)
{
    status_ = status;
    const itimerspec time = {{}, {timeout.count() / 1000, timeout.count() % 1000 * 1'000'000}};
    timerfd_settime(timer_.get(), 0, &time, nullptr);
}

void Signals::listen() noexcept
{
    /* timeout(1) and terminals send a signal to the process and again to its group. */
    constexpr std::chrono::seconds kEcho(1);
    for (;;) {
        std::array<pollfd, 3> events = {
            {{signals_.get(), POLLIN, 0}, {timer_.get(), POLLIN, 0}, {closing_.get(), POLLIN, 0}}};
        if (poll(events.data(), events.size(), millisecondsLeft()) == 0 || events[1].revents)
            giveUp();
        if (events[2].revents)
            return;
        signalfd_siginfo signal = {};
        if (!events[0].revents || read(signals_.get(), &signal, sizeof(signal)) < 0)
            continue;
        const std::optional<Clock::time_point> stopTime = control_.stopTime();
        if (signal.ssi_signo == SIGUSR1) {
            control_.requestReset();
        } else if (signal.ssi_signo == SIGHUP && (!terminal_ || isatty(*terminal_))) {
            control_.requestReload();
        } else if (!stopTime) {
            control_.requestStop();
        } else if (Clock::now() - *stopTime > kEcho) {
            _exit(128 + static_cast<int>(signal.ssi_signo));
        }
    }
}

/* For poll(), to which -1 is for ever. */
int Signals::millisecondsLeft() const
{
    const std::optional<Clock::time_point> time = control_.stopTime();
    if (!time)
        return -1;
    const auto left = *time + kLongestStop - Clock::now();
    return static_cast<int>(std::max<int64_t>(left / std::chrono::milliseconds(1), 0));
}

void Signals::giveUp() const
{
    if (status_ >= 0)
        _exit(status_);
    /* Standard error may be the very thing that hangs. */
    constexpr std::string_view kMessage = "nnpipe: error: a part hangs, so the app ends without "
                                          "it. The last results may be missing.\n";
    if (pollfd errors = {STDERR_FILENO, POLLOUT, 0}; poll(&errors, 1, 0) > 0)
        std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(EXIT_FAILURE);
}

} // namespace nnpipe::app

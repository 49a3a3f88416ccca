#include "publish/sender.h"

#include <csignal>
#include <utility>

namespace nnpipe {

namespace {

constexpr std::chrono::milliseconds kFirstRetry(100);
constexpr std::chrono::milliseconds kLongestRetry(2000);
constexpr std::chrono::milliseconds kIdleCheck(500);
constexpr std::chrono::milliseconds kLongestGoodbye(300);

} // namespace

Sender::Sender(Connect connect, BrokerAddress broker, Credentials credentials,
               std::function<void()> wake)
    : state_(
          new State{connect, std::move(broker), std::move(credentials), {}, {}, std::move(wake)}),
      thread_([state = state_](const std::stop_token &stop) { state->work(stop); })
{
}

Sender::~Sender()
{
    thread_.request_stop();
    std::unique_lock lock(state_->mutex);
    state_->wake = [] {};
    if (!state_->changed.wait_for(lock, kLongestGoodbye, [&] { return state_->ended; }))
        thread_.detach();
}

void Sender::send(std::vector<Packet> batch)
{
    const std::lock_guard lock(state_->mutex);
    state_->batch = std::move(batch);
    state_->changed.notify_all();
}

Sender::News Sender::takeNews()
{
    const std::lock_guard lock(state_->mutex);
    News news = state_->news;
    state_->news.refused.reset();
    return news;
}

void Sender::State::work(const std::stop_token &stop) noexcept
{
    /* The host's signals are not for this thread, nor for those that a library starts from it. */
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    std::vector<Packet> unsettled;
    for (std::chrono::milliseconds pause = kFirstRetry; !stop.stop_requested();) {
        try {
            serve(*connect(broker, credentials, stop), unsettled, stop);
        } catch (const std::exception &error) {
            std::unique_lock lock(mutex);
            pause = news.connected ? kFirstRetry : std::min(2 * pause, kLongestRetry);
            news.connected = false;
            news.trouble = error.what();
            wake();
            changed.wait_for(lock, stop, pause, [] { return false; });
        }
    }
    const std::lock_guard lock(mutex);
    ended = true;
    changed.notify_all();
}

/* A broker that lets a client in but takes nothing from it does not count as connected. */
void Sender::State::serve(Link &link, std::vector<Packet> &unsettled, const std::stop_token &stop)
{
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
        if (unsettled.empty())
            unsettled.swap(batch);
        lock.unlock();
        const size_t refused = link.deliver(unsettled);
        lock.lock();

        const bool isNews = !std::exchange(news.connected, true) || !unsettled.empty();
        news.trouble.clear();
        if (!unsettled.empty())
            news.refused = refused;
        unsettled.clear();
        if (isNews)
            wake();
        changed.wait_for(lock, stop, kIdleCheck, [&] { return !batch.empty(); });
    }
}

} // namespace nnpipe

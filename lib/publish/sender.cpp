#include "publish/sender.h"

#include <algorithm>
#include <csignal>
#include <utility>

namespace nnpipe {

namespace {

constexpr std::chrono::milliseconds kFirstRetry(100);
constexpr std::chrono::milliseconds kLongestRetry(2000);
constexpr std::chrono::milliseconds kIdleCheck(500);
constexpr std::chrono::milliseconds kLongestGoodbye(300);
/* Short enough for the messages behind a run of refused ones to get their turn in seconds. */
constexpr std::chrono::milliseconds kPausePerRefusal(5);
/* More than it takes to find that a single message is at fault. */
constexpr int kFailuresOfAnOutage = 10;

} // namespace

Sender::Sender(Connect connect, BrokerAddress broker, Credentials credentials,
               std::function<void()> wake, RetainedSource retained)
    : state_(new State{.connect = connect,
                       .broker = std::move(broker),
                       .credentials = std::move(credentials),
                       .retainedSource = std::move(retained),
                       .wake = std::move(wake)}),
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

void Sender::send(Batch batch)
{
    const std::lock_guard lock(state_->mutex);
    state_->batch = std::move(batch);
    state_->changed.notify_all();
}

Sender::Report Sender::takeReport()
{
    const std::lock_guard lock(state_->mutex);
    Report report = state_->report;
    state_->report.answers.reset();
    return report;
}

void Sender::State::work(const std::stop_token &stop) noexcept
{
    /* The host's signals are not for this thread, nor for those that a library starts from it. */
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    for (std::chrono::milliseconds pause = kFirstRetry; !stop.stop_requested();) {
        try {
            serve(*connect(broker, credentials, stop), stop);
        } catch (const std::exception &error) {
            std::unique_lock lock(mutex);
            pause = report.connected ? kFirstRetry : std::min(2 * pause, kLongestRetry);
            report.connected = false;
            report.trouble = error.what();
            wake();
            changed.wait_for(lock, stop, pause, [] { return false; });
        }
    }
    const std::lock_guard lock(mutex);
    ended = true;
    changed.notify_all();
}

/* It returns if a batch has cost the connection, which is then made again at once. */
void Sender::State::serve(BrokerConnection &connection, const std::stop_token &stop)
{
    /* A broker that has restarted may have forgotten them. */
    for (auto &[topic, payload] : retained)
        payload.clear();
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
        /* A broker that lets a client in but takes nothing from it does not count as connected. */
        if (failures < kFailuresOfAnOutage && postponements == 0 &&
            !std::exchange(report.connected, true)) {
            report.trouble.clear();
            wake();
        }
        changed.wait_for(lock, stop, kIdleCheck, [&] { return !batch.packets.empty(); });
        if (postponements > 0)
            changed.wait_for(lock, stop, std::min(postponements * kFirstRetry, kLongestRetry),
                             [] { return false; });
        else if (batch.isRetry)
            changed.wait_for(lock, stop, std::min(failures * kPausePerRefusal, kLongestRetry),
                             [] { return false; });
        const std::vector<Packet> packets = std::exchange(batch, {}).packets;
        lock.unlock();
        if (packets.empty())
            connection.deliver({}, {});
        else if (!deliver(connection, packets))
            return;
        updateRetained(connection);
        lock.lock();
    }
}

/* An empty payload makes the broker forget a topic. */
void Sender::State::updateRetained(BrokerConnection &connection)
{
    const auto now = std::chrono::steady_clock::now();
    if (!retainedSource || now < retainedDue)
        return;
    /* A broker may hang up at a message that it refuses, which must not keep the results out. */
    constexpr std::chrono::seconds kPauseAfterRefusal(30);
    retainedDue = now + kPauseAfterRefusal;
    const Retained next = retainedSource();
    const std::map<std::string, std::string> &wanted = next.messages;
    if (!next.ownTopics.empty() && !std::exchange(hasSoughtLeftovers, true)) {
        for (const std::string &topic : connection.retainedTopics(next.ownTopics))
            retained.try_emplace(topic);
    }
    bool refused = false;
    for (const auto &[topic, payload] : retained)
        refused = refused || (!wanted.contains(topic) && !connection.retain({topic}));
    for (const auto &[topic, payload] : wanted)
        refused =
            refused || (retained[topic] != payload && !connection.retain({topic, {}, payload}));
    if (!refused) {
        retained = wanted;
        retainedDue = now + kIdleCheck / 2;
    }

    const std::lock_guard lock(mutex);
    if (refused && !std::exchange(report.refusesRetained, true))
        wake();
}

/* False if the connection has failed. */
bool Sender::State::deliver(BrokerConnection &connection, std::span<const Packet> packets)
{
    const auto began = std::chrono::steady_clock::now();
    std::vector<Answer> answers(packets.size(), Answer::None);
    std::string cause;
    bool failed = false;
    try {
        cause = connection.deliver(packets, answers);
    } catch (const std::exception &error) {
        cause = error.what();
        failed = true;
    }
    /* Hanging up is the only way in which some brokers refuse a message. */
    if (answers == std::vector{Answer::None})
        answers[0] = Answer::Refused;
    const bool anySettled = std::ranges::any_of(answers, [](Answer answer) {
        return answer == Answer::Accepted || answer == Answer::Rejected;
    });
    const bool silent = failed && std::chrono::steady_clock::now() - began >= kBrokerTimeout;

    const std::lock_guard lock(mutex);
    const bool postponed = answers.back() == Answer::Postponed;
    postponements = postponed ? std::min(postponements + 1, kFailuresOfAnOutage * 2) : 0;
    failures = anySettled || postponed ? 0 : failures + 1;
    report.connected = !silent && !postponed && failures < kFailuresOfAnOutage;
    report.trouble = report.connected ? "" : cause;
    if (anySettled)
        report.rejection =
            std::ranges::count(answers, Answer::Rejected) > 0 ? std::optional(cause) : std::nullopt;
    report.answers = std::move(answers);
    wake();
    return !failed;
}

} // namespace nnpipe

#include "publish/broker_publisher.h"

#include <utility>

namespace nnpipe {

namespace {

/* Streams that start together have taken their own spools by then. */
constexpr std::chrono::seconds kAdoptionPeriod(10);
constexpr std::chrono::seconds kSpoolRetry(1);
constexpr std::chrono::milliseconds kLongestLastDelivery(400);
/* Even a broker that is there needs a moment to answer. */
constexpr std::chrono::milliseconds kShortestTimeout(1000);
/* Limits the events that are not yet on disk, so that a stop can write them all in time. */
constexpr uint64_t kMostEventsArriving = 32;

using Clock = std::chrono::steady_clock;

std::string messagesAre(uint64_t count)
{
    return count == 1 ? "1 message is" : fmt::format("{} messages are", count);
}

} // namespace

BrokerPublisher::BrokerPublisher(Outbox::Settings settings, Connect connect,
                                 Credentials credentials, MessageCallback warn,
                                 RetainedSource retained)
    : settings_(std::move(settings)), connect_(connect), credentials_(std::move(credentials)),
      warn_(std::move(warn)), retained_(std::move(retained)), thread_(&BrokerPublisher::run, this)
{
}

BrokerPublisher::~BrokerPublisher()
{
    {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, kLongestLastDelivery, [&] {
            return reported_ || failure_ || hasSentAll() || !countersLocked().connected;
        });
        stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();

    const Counters left = counters();
    if (const uint64_t lost = left.waiting.total() - left.spooled;
        lost > 0 && !reported_ && !failure_)
        warn_(fmt::format("{}: {} lost, since the stream was stopped before the broker took them.",
                          settings_.broker.name(), messagesAre(lost)));
}

void BrokerPublisher::post(Message message)
{
    const std::lock_guard lock(mutex_);
    if (failure_)
        std::rethrow_exception(failure_);
    trims_ = true;
    if (incomingBytes_ > kMostBytesInMemory * (message.durable ? 2 : 1))
        turnedAway_.of(message)++;
    else
        accept(std::move(message));
}

void BrokerPublisher::postOrWait(Message message, std::chrono::milliseconds timeout)
{
    std::unique_lock lock(mutex_);
    waitOrThrow(lock, timeout, 1, [&] {
        const uint64_t cost = countersLocked().cost.of(message);
        return counters_ && arriving_.durable < kMostEventsArriving &&
               (cost == 0 || cost + message.cost() <= settings_.limits().of(message));
    });
    accept(std::move(message));
}

void BrokerPublisher::postAtOnce(Message message)
{
    const std::lock_guard lock(mutex_);
    accept(std::move(message));
}

void BrokerPublisher::accept(Message message)
{
    reported_ = false;
    incomingBytes_ += message.payload.size();
    arriving_.of(message)++;
    arrivingCost_.of(message) += message.cost();
    incoming_.push_back(std::move(message));
    changed_.notify_all();
}

void BrokerPublisher::drain(std::chrono::milliseconds longest)
{
    std::unique_lock lock(mutex_);
    const bool inTime =
        changed_.wait_for(lock, longest, [&] { return interrupted_ || failure_ || hasSentAll(); });
    if (failure_)
        std::rethrow_exception(failure_);
    if (inTime)
        return;
    reported_ = true;
    const Counters left = countersLocked();
    lock.unlock();
    warn_(fmt::format("{}: {} messages had not arrived {} s after the end of the stream.{}",
                      settings_.broker.name(), left.waiting.total(), longest.count() / 1000,
                      describeSpooled(left)));
}

void BrokerPublisher::finish(std::chrono::milliseconds timeout)
{
    std::unique_lock lock(mutex_);
    /* EOS also follows a timeout error, and must not wait a second time. */
    if (reported_)
        return;
    waitOrThrow(lock, timeout, 0, [&] { return hasSentAll(); });
    if (const uint64_t rejected = countersLocked().rejected; rejected > 0 && !interrupted_)
        throw Error(ErrorKind::Output, "{}: {} missing, which the {} refused. {}",
                    settings_.broker.name(), messagesAre(rejected), settings_.broker.noun(),
                    settings_.broker.remedyForRejection());
}

void BrokerPublisher::waitOrThrow(std::unique_lock<std::mutex> &lock,
                                  std::chrono::milliseconds timeout, uint64_t unposted,
                                  const std::function<bool()> &done)
{
    timeout = std::max(timeout, kShortestTimeout);
    const Clock::time_point began = Clock::now();
    while (!interrupted_ && !failure_ && !done()) {
        if (const auto deadline = std::max(began, moved_) + timeout; Clock::now() < deadline) {
            changed_.wait_until(lock, deadline);
            continue;
        }
        reported_ = true;
        const Counters left = countersLocked();
        throw Error(
            ErrorKind::Output, "{}: {} missing after a wait of {:g} s, since {}{}{}",
            settings_.broker.name(), messagesAre(left.waiting.total() + left.rejected + unposted),
            std::chrono::duration<double>(timeout).count(),
            left.trouble.empty() ? "the broker takes none. Check it, or raise delivery-timeout."
                                 : left.trouble,
            describeSpooled(left), unposted ? " The rest of the video was not read." : "");
    }
    if (failure_)
        std::rethrow_exception(failure_);
}

bool BrokerPublisher::hasSentAll() const
{
    return counters_ && counters_->waiting.total() + arriving_.total() == 0;
}

std::string BrokerPublisher::describeSpooled(const Counters &left) const
{
    return left.spooled == 0
               ? ""
               : fmt::format(" {} of them, with events or changes, wait in {} for the next run.",
                             left.spooled, settings_.spool.string());
}

void BrokerPublisher::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    interrupted_ = interrupted;
    changed_.notify_all();
}

BrokerPublisher::Counters BrokerPublisher::counters() const
{
    const std::lock_guard lock(mutex_);
    return countersLocked();
}

BrokerPublisher::Counters BrokerPublisher::countersLocked() const
{
    Counters counters = counters_.value_or(Counters());
    counters.waiting += arriving_;
    counters.cost += arrivingCost_;
    counters.dropped += turnedAway_;
    return counters;
}

void BrokerPublisher::run() noexcept
{
    try {
        Outbox outbox(settings_, warn_);
        Sender sender(
            connect_, settings_.broker, credentials_,
            [this] {
                const std::lock_guard lock(mutex_);
                woken_ = true;
                changed_.notify_all();
            },
            retained_);
        pump(outbox, sender);
        const std::lock_guard lock(mutex_);
        /* A job's error has declared its messages missing, and the job may be run again. */
        if ((trims_ || !reported_) && outbox.leaveToBacklog())
            reported_ = true;
    } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
        changed_.notify_all();
    }
}

void BrokerPublisher::pump(Outbox &outbox, Sender &sender)
{
    Clock::time_point adoption = Clock::now() + kAdoptionPeriod;
    for (bool last = false; !last;) {
        std::unique_lock lock(mutex_);
        woken_ = false;
        last = stopping_;
        const bool trims = trims_;
        std::vector<Message> messages = std::exchange(incoming_, {});
        incomingBytes_ = 0;
        const MessageCounts added = arriving_;
        const MessageCounts addedCost = arrivingCost_;
        lock.unlock();

        const uint64_t settled = outbox.sent() + outbox.rejected();
        const Sender::Report report = sender.takeReport();
        if (report.answers)
            outbox.settleBatch(*report.answers);
        for (Message &message : messages)
            outbox.add(std::move(message));
        if (trims)
            outbox.trim();
        const bool allSpooled = outbox.spoolWaiting();

        if (!last)
            reportStatus(report);
        if (!last && Clock::now() >= adoption) {
            adoption = Clock::now() + kAdoptionPeriod;
            if (report.connected)
                outbox.adoptOrphans();
        }
        if (!last && !outbox.hasBatchOut())
            sender.send(outbox.takeBatch());

        lock.lock();
        counters_ = {.connected = report.connected,
                     .sent = outbox.sent(),
                     .waiting = outbox.waiting(),
                     .dropped = outbox.dropped(),
                     .spooled = outbox.spooled(),
                     .rejected = outbox.rejected(),
                     .cost = outbox.cost(),
                     .trouble = report.trouble,
                     .rejection = report.rejection};
        arriving_ -= added;
        arrivingCost_ -= addedCost;
        if (!messages.empty() || outbox.sent() + outbox.rejected() != settled)
            moved_ = Clock::now();
        changed_.notify_all();
        changed_.wait_until(lock, allSpooled ? adoption : Clock::now() + kSpoolRetry,
                            [&] { return woken_ || stopping_ || !incoming_.empty(); });
    }
}

/* Warns once when an outage begins, and once when it ends. */
void BrokerPublisher::reportStatus(const Sender::Report &report)
{
    if (report.refusesRetained && !std::exchange(saidRefusesRetained_, true))
        warn_(fmt::format("{}: the broker refuses the messages for Home Assistant. Let this user "
                          "write retained messages below nnpipe-status and the discovery prefix.",
                          settings_.broker.name()));
    const bool troubled = !report.trouble.empty();
    if (std::exchange(troubled_, troubled) == troubled)
        return;
    warn_(troubled ? fmt::format("{}: {} Messages wait, and it is tried again.",
                                 settings_.broker.name(), report.trouble)
                   : fmt::format("{}: the {} is connected.", settings_.broker.name(),
                                 settings_.broker.noun()));
}

} // namespace nnpipe

#include "publish/courier.h"

#include <utility>

namespace nnpipe {

namespace {

/* Streams that start together have taken their own spools by then. */
constexpr std::chrono::seconds kAdoptionPeriod(10);

} // namespace

Courier::Courier(Outbox::Settings settings, Connect connect, Credentials credentials, Notify warn)
    : settings_(std::move(settings)), connect_(connect), credentials_(std::move(credentials)),
      warn_(std::move(warn)), thread_(&Courier::keep, this)
{
}

Courier::~Courier()
{
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void Courier::post(Message message)
{
    const std::lock_guard lock(mutex_);
    if (failure_)
        std::rethrow_exception(failure_);
    if (incomingBytes_ > kMostBytesInMemory * (message.durable ? 2 : 1)) {
        turnedAway_[message.durable]++;
        return;
    }
    incomingBytes_ += message.payload.size();
    arriving_[message.durable]++;
    incoming_.push_back(std::move(message));
    changed_.notify_all();
}

void Courier::drain(std::chrono::milliseconds longest)
{
    std::unique_lock lock(mutex_);
    const bool inTime = changed_.wait_for(lock, longest, [&] {
        return interrupted_ || failure_ || (figures_ && figuresLocked().waiting == MessageCounts());
    });
    if (failure_)
        std::rethrow_exception(failure_);
    const Figures left = figuresLocked();
    lock.unlock();
    if (inTime)
        return;
    const uint64_t unsafe = left.waiting[1] - left.spooled;
    warn_(fmt::format("{}: {} messages had not arrived {} s after the end of the stream. {} of "
                      "them, with events or changes, wait in {} for the next run.{}",
                      settings_.broker.uri(), left.waiting[0] + left.waiting[1],
                      longest.count() / 1000, left.spooled, settings_.spool.string(),
                      unsafe ? fmt::format(" {} more could not be written there.", unsafe) : ""));
}

void Courier::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    interrupted_ = interrupted;
    changed_.notify_all();
}

Courier::Figures Courier::figures() const
{
    const std::lock_guard lock(mutex_);
    return figuresLocked();
}

Courier::Figures Courier::figuresLocked() const
{
    Figures figures = figures_.value_or(Figures());
    for (size_t kind = 0; kind < arriving_.size(); kind++) {
        figures.waiting[kind] += arriving_[kind];
        figures.dropped[kind] += turnedAway_[kind];
    }
    return figures;
}

void Courier::keep() noexcept
{
    try {
        Outbox outbox(settings_, warn_);
        Sender sender(connect_, settings_.broker, credentials_, [this] {
            const std::lock_guard lock(mutex_);
            woken_ = true;
            changed_.notify_all();
        });
        tend(outbox, sender);
    } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
        changed_.notify_all();
    }
}

void Courier::tend(Outbox &outbox, Sender &sender)
{
    using Clock = std::chrono::steady_clock;
    Clock::time_point adoption = Clock::now() + kAdoptionPeriod;
    std::vector<Message> messages;
    for (bool last = false;;) {
        MessageCounts added = {};
        for (Message &message : messages) {
            added[message.durable]++;
            outbox.add(std::move(message));
        }
        const Sender::News news = sender.takeNews();
        if (news.refused)
            outbox.settleBatch(*news.refused);
        if (last)
            return;

        hear(news);
        if (Clock::now() >= adoption) {
            adoption = Clock::now() + kAdoptionPeriod;
            if (news.connected)
                outbox.adoptOrphans();
        }
        if (!outbox.hasBatchOut())
            sender.send(outbox.takeBatch());

        std::unique_lock lock(mutex_);
        figures_ = {news.connected, outbox.sent(), outbox.waiting(), outbox.dropped(),
                    outbox.spooled()};
        arriving_ = {arriving_[0] - added[0], arriving_[1] - added[1]};
        changed_.notify_all();
        changed_.wait_until(lock, adoption,
                            [&] { return woken_ || stopping_ || !incoming_.empty(); });
        woken_ = false;
        last = stopping_;
        messages = std::exchange(incoming_, {});
        incomingBytes_ = 0;
    }
}

/* An outage is told of once, and so is its end. */
void Courier::hear(const Sender::News &news)
{
    const bool troubled = !news.trouble.empty();
    if (std::exchange(troubled_, troubled) == troubled)
        return;
    warn_(troubled ? fmt::format("{}: {} Messages wait, and it is tried again.",
                                 settings_.broker.uri(), news.trouble)
                   : fmt::format("{}: the broker is connected.", settings_.broker.uri()));
}

} // namespace nnpipe

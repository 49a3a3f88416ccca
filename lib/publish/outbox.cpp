#include "publish/outbox.h"

#include <algorithm>
#include <utility>

#include "publish/json.h"

namespace nnpipe {

namespace {

constexpr size_t kMostInABatch = 100;
constexpr size_t kMostBytesInABatch = size_t{512} << 10;
/* In a row, before a message is set aside, and again before it is given up. */
constexpr int kMostRefusals = 3;

} // namespace

Outbox::Outbox(Settings settings, MessageCallback warn)
    : settings_(std::move(settings)), warn_(std::move(warn))
{
    const std::shared_ptr<Backlog> backlog = Backlog::find(settings_.broker, settings_.stream);
    try {
        spool_.emplace(settings_.spool, settings_.broker, settings_.stream);
        /* A reload may have changed `spool`. A folder beside this one is another flow's. */
        for (const Path &former : backlog ? backlog->takeSpools() : std::set<Path>()) {
            if (former.parent_path() != spool_->folder().parent_path())
                spool_->takeOver(former);
        }
    } catch (const Error &) {
        if (settings_.needsSpool)
            throw;
    }
    std::vector<Backlog::Entry> messages;
    if (backlog)
        messages = spool_ ? backlog->takeFor(spool_->folder()) : backlog->takeAll();
    queueEarlier(spool_ ? spool_->list() : std::vector<Spool::Entry>(), std::move(messages));
}

void Outbox::add(Message message)
{
    const size_t cost = message.cost();
    queue({.durable = message.durable, .cost = cost, .payload = std::move(message.payload)});
    if (message.durable)
        spoolWaiting();
}

void Outbox::trim()
{
    for (Queues *queues : {&setAside_, &queued_}) {
        dropOverLimit(queues->durable, "the spool is full, so the oldest events are dropped. Bring "
                                       "the broker back, or raise spool-size.");
        dropOverLimit(queues->transient,
                      "the broker is too far behind, so the oldest frames without events are "
                      "dropped. Set publish=changes to send less.");
    }
}

void Outbox::dropOverLimit(std::deque<Item> &items, const char *warning)
{
    const MessageCounts limits = settings_.limits();
    while (!items.empty() && cost_.of(items.front()) > limits.of(items.front())) {
        release(items.front());
        dropped_.of(items.front())++;
        items.pop_front();
        warnOnce(fmt::format("{}: {}", settings_.broker.name(), warning));
    }
}

/* The oldest are stored first, since the next run sends the files in the order of their numbers. */
bool Outbox::spoolWaiting()
{
    if (waiting().durable == spooled_)
        return true;
    try {
        if (!spool_)
            queueSpooled(
                spool_.emplace(settings_.spool, settings_.broker, settings_.stream).list());
        const auto storeEach = [&](auto &items) {
            std::ranges::for_each(items, [&](Item &item) { store(item); });
        };
        storeEach(setAside_.durable);
        storeEach(batch_);
        storeEach(queued_.durable);
        return true;
    } catch (const Error &error) {
        warnOnce(fmt::format("{} Until then, events wait in memory.", error.what()));
        return false;
    }
}

void Outbox::store(Item &item)
{
    if (!item.durable || item.file || !spool_)
        return;
    item.file = spool_->store(item.payload).number;
    item.payload = std::string();
    spooled_++;
}

/* Half of the limit is left for this stream's own, so that nothing is dropped to make room. */
void Outbox::adoptOrphans()
{
    if (spool_ && cost_.durable < settings_.spoolBytes / 2)
        queueSpooled(spool_->adoptOrphans(settings_.spoolBytes / 2 - cost_.durable));
    if (const std::shared_ptr<Backlog> backlog = Backlog::find(settings_.broker, settings_.stream))
        queueEarlier({}, backlog->takeAll());
}

bool Outbox::leaveToBacklog()
{
    const std::shared_ptr<Backlog> backlog = Backlog::find(settings_.broker, settings_.stream);
    if (!backlog)
        return false;
    std::vector<Item> items = std::exchange(batch_, {});
    for (Queues *queues : {&setAside_, &queued_}) {
        std::ranges::move(queues->transient, std::back_inserter(items));
        std::ranges::move(queues->durable, std::back_inserter(items));
    }
    std::ranges::sort(items, {}, &Item::order);

    std::vector<Backlog::Entry> entries;
    uint64_t lastFile = 0;
    for (Item &item : items) {
        if (item.file)
            lastFile = *item.file;
        else
            entries.push_back({.payload = std::move(item.payload),
                               .durable = item.durable,
                               .after = lastFile,
                               .spool = spool_ ? spool_->folder() : Path()});
    }
    backlog->add(std::move(entries), spool_ ? spool_->folder() : Path());
    return true;
}

/* Merges the spooled messages and those from the backlog into their original order. */
void Outbox::queueEarlier(const std::vector<Spool::Entry> &files,
                          std::vector<Backlog::Entry> messages)
{
    auto file = files.begin();
    for (Backlog::Entry &entry : messages) {
        const auto later = std::find_if(
            file, files.end(), [&](const Spool::Entry &one) { return one.number > entry.after; });
        queueSpooled({std::exchange(file, later), later});
        Message message = {std::move(entry.payload), entry.durable};
        const size_t cost = message.cost();
        queue({.durable = message.durable, .cost = cost, .payload = std::move(message.payload)});
    }
    queueSpooled({file, files.end()});
}

void Outbox::queueSpooled(const std::vector<Spool::Entry> &entries)
{
    for (const Spool::Entry &entry : entries)
        queue({.durable = true, .cost = Spool::costOnDisk(entry.bytes), .file = entry.number});
}

void Outbox::queue(Item item)
{
    item.order = ++added_;
    cost_.of(item) += item.cost;
    spooled_ += item.file ? 1 : 0;
    insert(queued_, std::move(item));
}

/* The queue that has the oldest message. It is empty only if both are. */
std::deque<Outbox::Item> &Outbox::oldestOf(Queues &queues)
{
    const auto firstOf = [](const std::deque<Item> &items) {
        return items.empty() ? UINT64_MAX : items.front().order;
    };
    return firstOf(queues.durable) < firstOf(queues.transient) ? queues.durable : queues.transient;
}

void Outbox::insert(Queues &queues, Item item)
{
    std::deque<Item> &items = queues.of(item);
    const auto place = std::ranges::upper_bound(items, item.order, {}, &Item::order);
    items.insert(place, std::move(item));
}

Batch Outbox::takeBatch()
{
    /* The oldest is offered before each new one, so that the order holds when refusals end. */
    Batch batch;
    const bool offersOldest = !retried_ || oldestOf(queued_).empty();
    while (offersOldest && batch_.empty() && !oldestOf(setAside_).empty())
        moveToBatch(oldestOf(setAside_), batch);
    retried_ = batch.isRetry = !batch_.empty();

    const size_t most = retried_ || !oldestOf(setAside_).empty() ? 1 : kMostInABatch;
    for (size_t bytes = 0; batch_.size() < most && bytes < kMostBytesInABatch;) {
        std::deque<Item> &items = oldestOf(queued_);
        if (items.empty() || (items.front().alone && !batch_.empty()))
            break;
        const size_t before = batch_.size();
        moveToBatch(items, batch);
        if (batch_.size() == before)
            continue;
        /* What follows a message that proves too large could be repeated, or overtake others. */
        if (batch_.back().alone || batch_.back().bytes > acceptedBytes_)
            break;
        bytes += batch_.back().bytes;
    }
    return batch;
}

/* A spooled message may be another stream's. One that cannot be read is dropped. */
void Outbox::moveToBatch(std::deque<Item> &items, Batch &batch)
{
    Item item = std::move(items.front());
    items.pop_front();
    std::string payload =
        item.file && spool_ ? spool_->load(*item.file).value_or("") : item.payload;
    const std::optional<std::string> stream = item.file ? streamOf(payload) : settings_.stream;
    if (!stream) {
        release(item);
        dropped_.of(item)++;
        warnOnce(fmt::format("{}: a file in the spool is damaged, as after a loss of power, and "
                             "is dropped.",
                             settings_.spool.string()));
        return;
    }
    item.topic = settings_.broker.topicFor(*stream);
    item.bytes = payload.size();
    batch.packets.push_back({item.topic, *stream, std::move(payload)});
    batch_.push_back(std::move(item));
}

void Outbox::settleBatch(std::span<const Answer> answers)
{
    const uint64_t sentBefore = sent_;
    for (size_t i = 0; i < batch_.size(); i++) {
        Item &item = batch_[i];
        item.alone = true;
        if (answers[i] == Answer::Accepted) {
            release(item);
            sent_++;
            acceptedOrder_ = item.order;
            acceptedTopic_ = item.topic;
            acceptedBytes_ = std::max(acceptedBytes_, item.bytes);
        } else if (answers[i] == Answer::Rejected) {
            reject(item);
        } else if (answers[i] == Answer::Refused && batch_.size() == 1) {
            settleRefused(std::move(item));
        } else {
            insert(queued_, std::move(item));
        }
    }
    batch_.clear();

    if (sent_ == sentBefore)
        return;
    for (std::deque<Item> *items : {&setAside_.transient, &setAside_.durable}) {
        for (; !items->empty(); items->pop_back()) {
            items->back().refusals = 0;
            insert(queued_, std::move(items->back()));
        }
    }
}

void Outbox::settleRefused(Item item)
{
    const bool overtaken = item.order < acceptedOrder_;
    if (++item.refusals < kMostRefusals && oldestOf(setAside_).empty()) {
        insert(queued_, std::move(item));
    } else if (!overtaken) {
        insert(setAside_, std::move(item));
    } else if (item.file && item.topic != acceptedTopic_) {
        /* It may lack only a permission, so its file stays. */
        cost_.durable -= item.cost;
        spooled_--;
        rejected_ += item.topic == settings_.broker.topicFor(settings_.stream) ? 1 : 0;
        warnOnce(fmt::format("{}: the broker refuses messages for {}, so they stay in the spool "
                             "until the next run. Let this user write to that topic.",
                             settings_.broker.name(), item.topic));
    } else {
        reject(item);
    }
}

void Outbox::reject(const Item &item)
{
    release(item);
    dropped_.of(item)++;
    rejected_++;
    warnOnce(fmt::format("{}: the {} refuses some messages, and they are dropped. {}",
                         settings_.broker.name(), settings_.broker.noun(),
                         settings_.broker.remedyForRejection()));
}

MessageCounts Outbox::waiting() const
{
    MessageCounts counts = {.transient = queued_.transient.size() + setAside_.transient.size(),
                            .durable = queued_.durable.size() + setAside_.durable.size()};
    for (const Item &item : batch_)
        counts.of(item)++;
    return counts;
}

void Outbox::release(const Item &item)
{
    cost_.of(item) -= item.cost;
    spooled_ -= item.file ? 1 : 0;
    if (item.file && spool_)
        spool_->remove(*item.file);
}

void Outbox::warnOnce(const std::string &text)
{
    if (std::ranges::count(said_, text) == 0)
        warn_(said_.emplace_back(text));
}

} // namespace nnpipe

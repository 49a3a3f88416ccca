#include "publish/outbox.h"

#include <algorithm>

#include "publish/json.h"

namespace nnpipe {

namespace {

constexpr size_t kMostInABatch = 100;
constexpr size_t kMostBytesInABatch = size_t{512} << 10;

/* A file takes whole blocks. */
size_t costOnDisk(size_t bytes)
{
    constexpr size_t kDiskBlock = 4096;
    return (bytes / kDiskBlock + 1) * kDiskBlock;
}

} // namespace

Outbox::Outbox(Settings settings, Notify warn)
    : settings_(std::move(settings)), warn_(std::move(warn))
{
    try {
        queueSpooled(spool_.emplace(settings_.spool, settings_.broker, settings_.stream).list());
    } catch (const Error &error) {
        if (settings_.needsSpool)
            throw;
        whyNoSpool_ = error.what();
    }
}

void Outbox::add(Message message)
{
    const size_t bytes = message.payload.size();
    if (message.durable) {
        try {
            if (!spool_)
                throw Error(Fault::Output, "{}", whyNoSpool_);
            queueSpooled({spool_->store(message.payload)});
            return;
        } catch (const Error &error) {
            warnOnce(fmt::format("{} Until then, events wait in memory, and are lost at a stop.",
                                 error.what()));
        }
    }
    queue({.durable = message.durable,
           .cost = message.durable ? costOnDisk(bytes) : bytes,
           .payload = std::move(message.payload)});
}

void Outbox::adoptOrphans()
{
    if (spool_)
        queueSpooled(spool_->adoptOrphans());
}

void Outbox::queueSpooled(const std::vector<Spool::Entry> &entries)
{
    for (const Spool::Entry &entry : entries)
        queue({.durable = true, .cost = costOnDisk(entry.bytes), .file = entry.number});
}

void Outbox::queue(Item item)
{
    const bool durable = item.durable;
    Lane &lane = lanes_[durable];
    item.order = added_++;
    lane.cost += item.cost;
    spooled_ += item.file ? 1 : 0;
    lane.items.push_back(std::move(item));
    while (lane.cost > (durable ? settings_.spoolBytes : kMostBytesInMemory) &&
           !lane.items.empty()) {
        release(lane.items.front());
        lane.items.pop_front();
        dropped_[durable]++;
        warnOnce(fmt::format("{}: {}", settings_.broker.uri(),
                             durable ? "the spool is full, so the oldest events are dropped. Bring "
                                       "the broker back, or raise spool-size."
                                     : "the broker is too far behind, so the oldest frames without "
                                       "events are dropped. Set publish=changes to send less."));
    }
}

std::vector<Packet> Outbox::takeBatch()
{
    std::vector<Packet> packets;
    for (size_t bytes = 0; packets.size() < kMostInABatch && bytes < kMostBytesInABatch;) {
        std::deque<Item> &items =
            std::ranges::min_element(lanes_, {}, [](const Lane &lane) {
                return lane.items.empty() ? UINT64_MAX : lane.items.front().order;
            })->items;
        if (items.empty())
            break;
        Item item = std::move(items.front());
        items.pop_front();
        if (std::optional<Packet> packet = packetOf(item)) {
            bytes += packet->payload.size();
            packets.push_back(std::move(*packet));
            batch_.push_back(std::move(item));
            continue;
        }
        release(item);
        dropped_[item.durable]++;
        warnOnce(fmt::format("{}: a file in the spool is damaged, as after a loss of power, and "
                             "is dropped.",
                             settings_.spool.string()));
    }
    return packets;
}

/* A spooled message may be another stream's. */
std::optional<Packet> Outbox::packetOf(Item &item) const
{
    std::optional<std::string> stream = settings_.stream;
    if (item.file && spool_) {
        item.payload = spool_->load(*item.file).value_or("");
        stream = streamOf(item.payload);
    }
    if (!stream)
        return std::nullopt;
    return Packet{settings_.broker.topicFor(*stream), *stream, std::move(item.payload)};
}

void Outbox::settleBatch(size_t refused)
{
    /* The broker refuses by size, so it was the largest. */
    std::ranges::stable_sort(batch_, std::greater(), &Item::cost);
    for (size_t i = 0; i < batch_.size(); i++) {
        release(batch_[i]);
        (i < refused ? dropped_[batch_[i].durable] : sent_)++;
    }
    batch_.clear();
    if (refused > 0)
        warnOnce(fmt::format("{}: the broker refuses messages as too large, and they are dropped. "
                             "Raise its limit, or lower max-detections.",
                             settings_.broker.uri()));
}

MessageCounts Outbox::waiting() const
{
    MessageCounts counts = {lanes_[0].items.size(), lanes_[1].items.size()};
    for (const Item &item : batch_)
        counts[item.durable]++;
    return counts;
}

void Outbox::release(const Item &item)
{
    lanes_[item.durable].cost -= item.cost;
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

#pragma once

#include <cstdint>
#include <string>

#include "publish/spool.h"

namespace nnpipe {

struct Message {
    std::string payload;
    /*
     * A durable message has an event or a change, which no later message repeats, so it waits on
     * the disk. The others are transient, and wait in memory.
     */
    bool durable = false;

    /* The bytes that it counts for against the limit of its kind. */
    size_t cost() const { return durable ? Spool::costOnDisk(payload.size()) : payload.size(); }
};

/* One value for transient messages, and one for durable ones. */
template <typename T>
struct PerKind {
    T transient = {};
    T durable = {};

    /* The value for this message's kind. */
    T &of(const auto &message) { return message.durable ? durable : transient; }
    const T &of(const auto &message) const { return message.durable ? durable : transient; }

    T total() const { return transient + durable; }
    bool operator==(const PerKind &) const = default;

    void operator+=(const PerKind &other)
    {
        transient += other.transient;
        durable += other.durable;
    }

    void operator-=(const PerKind &other)
    {
        transient -= other.transient;
        durable -= other.durable;
    }
};

using MessageCounts = PerKind<uint64_t>;

} // namespace nnpipe

#pragma once

#include <gst/gst.h>

#include "config/destinations.h"
#include "core/results.h"
#include "publish/change_detector.h"
#include "publish/repeated_embeddings.h"

namespace nnpipe {

/* The sums of all outlets of one element. */
struct OutletStats {
    bool hasFile = false;
    uint64_t linesWaiting = 0;
    uint64_t linesDropped = 0;
    bool linesBlocked = false;
    std::vector<std::string> fileTroubles;

    bool hasBroker = false;
    bool connected = true;
    uint64_t sent = 0;
    uint64_t waiting = 0;
    uint64_t spooled = 0;
    uint64_t droppedFrames = 0;
    uint64_t droppedEvents = 0;
    std::vector<std::string> brokerTroubles;

    void addTo(GstStructure *stats) const;
};

/* One place that an element's results go to. */
class Outlet
{
public:
    /* What is known of the stream once it runs. */
    struct Stream {
        /* Unset if the source does not say. */
        std::optional<bool> live;
        /* Whether there are other destinations, which this one must not hold up. */
        bool hasOtherOutlets = false;
        std::chrono::milliseconds deliveryTimeout = {};
    };

    /* `warn` may be called on any thread. A file keeps its content for now. */
    static std::unique_ptr<Outlet> open(GstElement *element, const Route &route,
                                        const std::string &stream,
                                        const PostprocessSettings &settings,
                                        const MessageCallback &warn);
    /* For `post-messages`. */
    static std::unique_ptr<Outlet> onBus(GstElement *element, const MessageCallback &warn);

    virtual ~Outlet() = default;

    /* It comes before the first results, or before the end of a stream that has none. */
    virtual void begin(const Stream &) {}
    void publish(Publish what, const FrameResults &results);
    /* Waits for what is on its way, and throws if that does not arrive. */
    virtual void drain() {}

    /* Only these may be called on other threads than the streaming one. */
    virtual void publishAnswers(const FrameResults &) {}
    virtual void setInterrupted(bool) {}
    virtual void reopen() {}
    virtual void addStats(OutletStats &) const {}

protected:
    explicit Outlet(MessageCallback warn) : warn_(std::move(warn)) {}

    /* Sees every frame, and then send() gets those that are wanted. */
    virtual void noteFrame(const FrameResults &) {}
    virtual void send(Publish what, const FrameResults &results) = 0;

    const MessageCallback warn_;

private:
    bool hadFrame_ = false;
    ChangeDetector changes_;
    RepeatedEmbeddings repeatedEmbeddings_;
};

} // namespace nnpipe

#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include <gst/app/app.h>

namespace nnpipe::app {

/* Hands one encoder's frames to each client's own appsrc. Every method is thread-safe. */
class RtspClients
{
public:
    /* It is forgotten when the server has destroyed it. */
    void add(GstElement *source);
    bool isEmpty();
    /* True once for each client that has begun to wait for a keyframe. */
    bool takeKeyframeRequest();

    /* It never waits. A client that is behind skips to a later keyframe. */
    void distribute(GstSample *sample);

private:
    struct Client {
        explicit Client(GstElement *element) { g_weak_ref_init(&source, element); }
        Client(const Client &) = delete;
        Client &operator=(const Client &) = delete;
        ~Client() { g_weak_ref_clear(&source); }

        void send(GstSample *sample);

        GWeakRef source = {};
        bool hasAsked = false;
        bool awaitsKeyframe = true;
        /* From the frames' times to its own running time. */
        std::optional<GstClockTimeDiff> offset;
    };

    /* Guards the members below it. */
    std::mutex mutex_;
    std::list<Client> clients_;
};

} // namespace nnpipe::app

#pragma once

#include "app/original/packet.h"
#include "app/runtime/pipeline.h"

namespace nnpipe::app {

/*
 * Takes copies of the video and the sound of one pipeline before they are decoded: the first stream
 * of each. It has to outlive the pipeline's streaming.
 */
class PacketTap
{
public:
    /* Both are called on streaming threads. */
    struct Receiver {
        std::function<void(Packet)> take;
        MessageCallback warn;
    };

    PacketTap(std::shared_ptr<const Connection> connection, Receiver receiver)
        : connection_(std::move(connection)), receiver_(std::move(receiver))
    {
    }

    /* These are called before the pipeline starts. */
    void watchDecoders(const Pipeline &pipeline);
    /* For a pipeline with no decoder, whose video ends in this element. */
    void watchVideoSink(const Pipeline &pipeline, GstElement *sink);
    /* Has an rtspsrc set up its sound too. */
    void receiveSoundOf(GstElement *source);

    bool hasVideo() const { return video_.claimed; }

private:
    struct Stream {
        PacketTap &tap;
        bool isSound = false;
        std::atomic<bool> claimed = false;
        /* It belongs to the streaming thread. */
        Duration last = {};
    };

    static void watch(GstElement *element, Stream &stream);
    void take(GstPad *pad, GstBuffer *buffer, Stream &stream) const;
    bool selects(const GstCaps *rtp) const;
    void addSoundBranch(GstElement *source, GstPad *pad);

    const std::shared_ptr<const Connection> connection_;
    const Receiver receiver_;
    Stream video_ = {*this, false};
    Stream sound_ = {*this, true};
};

} // namespace nnpipe::app

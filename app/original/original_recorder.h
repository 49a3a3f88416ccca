#pragma once

#include <mutex>
#include <thread>

#include "app/original/packet_file.h"
#include "app/original/packet_tap.h"
#include "app/plan/plan.h"

namespace nnpipe::app {

/*
 * Writes one camera's own stream as segments and as clips, cut at keyframes. Its thread works in
 * batches, so that a packet wakes nobody. The public methods are thread-safe, and never wait.
 */
class OriginalRecorder
{
public:
    struct ClipRequest {
        Path file;
        std::shared_ptr<EventFolder> folder;
        /* In the input's time. */
        Duration start = {};
        Duration end = {};
    };

    /* The source has an `original`. */
    OriginalRecorder(const SourcePlan &source, Context &context);

    PacketTap::Receiver receiver();
    void addResults(Duration time, const FrameResults &results);
    void requestClip(ClipRequest request);
    void warn(const std::string &text) const;

    RecentTrouble &trouble() const { return trouble_; }

private:
    /* What has come since the thread last looked. */
    struct Batch {
        std::vector<Packet> packets;
        size_t bytes = 0;
        std::vector<ResultLine> lines;
        std::vector<ClipRequest> requests;
    };

    struct Finished {
        std::unique_ptr<PacketFile> file;
        Clock::time_point closesAt;
    };

    /*
     * In an open GOP, some frames follow a keyframe but are shown before it. They need it and the
     * pictures before it, so the file that ends there gets them, and the keyframe too.
     */
    struct Ending {
        std::unique_ptr<PacketFile> file;
        Packet keyframe;
        bool hasKeyframe = false;
    };

    void add(Packet packet);
    void run(const std::stop_token &stop) noexcept;
    void process(Batch batch, bool last);
    void noteSound(const Packet &packet);
    GstCaps *soundFor(const Packet &keyframe) const;
    void record(const Packet &packet);
    void beginSegment(const Packet &keyframe);
    void beginClip(const ClipRequest &request);
    void finish(std::unique_ptr<PacketFile> &file, std::optional<Duration> end = {});
    void endAt(std::unique_ptr<PacketFile> &file, const Packet &packet);
    void offerToEndings(const Packet &packet);
    void writeResults(bool last);
    void trimHistory();

    const OriginalPlan plan_;
    const std::string name_;
    Context &context_;
    mutable RecentTrouble trouble_;
    const std::shared_ptr<EventFolder> segments_;

    /* Guards the members below it. */
    std::mutex mutex_;
    Batch batch_;
    uint64_t linesSoFar_ = 0;
    /* Packets have been dropped, so the next ones are of no use until a keyframe. */
    bool awaitsKeyframe_ = false;

    /* These belong to the thread. */
    /* Of one connection. The first is a keyframe. */
    std::deque<Packet> history_;
    size_t historyBytes_ = 0;
    std::deque<ResultLine> lines_;
    /* The latest packet of sound that a file can hold. */
    Packet sound_;
    Clock::time_point lastPacket_;
    std::unique_ptr<PacketFile> segment_;
    std::unique_ptr<PacketFile> clip_;
    Duration clipEnd_ = {};
    std::vector<Ending> endings_;
    /* They wait for the results of their last frames. */
    std::deque<Finished> finished_;
    /* After a failure, no segment is begun until then. */
    Clock::time_point nextAttempt_;

    /* At its end it writes what is left. */
    std::jthread thread_;
};

} // namespace nnpipe::app

#pragma once

#include <fstream>

#include "app/events/event_folder.h"
#include "app/original/packet.h"
#include "app/runtime/pipeline.h"

namespace nnpipe::app {

/* One frame's results as JSON, with no timestamp yet. */
struct ResultLine {
    Duration inputTime = {};
    std::string json;
    /* Lines are numbered as they come, which with several flows is not by time. */
    uint64_t number = 0;
};

/*
 * Packets of one connection in a Matroska file, with the results for that time beside it. Matroska
 * holds the G.711 sound of most cameras, needs no decoding times, and plays up to wherever it was
 * cut off. One thread may use it at a time.
 */
class PacketFile
{
public:
    /* Null if it cannot hold this video. */
    static const char *parserFor(const GstCaps *video);
    static bool holdsSound(GstCaps *sound);

    /* It begins at the keyframe, which it does not write. `sound` may be null. Throws. */
    PacketFile(const Path &file, std::shared_ptr<EventFolder> folder, const Packet &keyframe,
               GstCaps *sound, Console &console);

    /* Whether the stream is still what it was at the first keyframe. */
    bool suits(const Packet &keyframe, const GstCaps *sound) const;
    bool isOf(const Packet &packet) const { return packet.connection == connection_; }
    bool isTooLarge() const { return bytes_ > folder_->largestFile(); }
    bool wasDeleted() const { return !isFile(names_.front()); }
    /* From its first frame to this one. */
    Duration lengthAt(const Packet &packet) const { return packet.time - start_; }
    Duration inputStart() const { return start_ + connection_->offset.load(); }
    const std::shared_ptr<EventFolder> &folder() const { return folder_; }

    void write(const Packet &packet);
    /* Events that follow each other closely have one clip, under each of their names. */
    void addName(const Path &file);
    std::optional<Failure> failure() const;
    /* `end` is the time of the keyframe that begins the next file, if there is one. */
    void finishVideo(std::optional<Duration> end = {});

    /* Takes those that are new and in its time. They may come after the video has been finished. */
    void writeResults(const std::deque<ResultLine> &lines);
    /* Hands the files to their folder, which may then remove older ones. */
    void close();

private:
    GstElement *addSource(GstCaps *caps, const ElementList &parser, GstElement *muxer);

    const std::shared_ptr<EventFolder> folder_;
    const std::shared_ptr<const Connection> connection_;
    const CapsPtr videoCaps_;
    const CapsPtr soundCaps_;
    std::vector<Path> names_;
    /* In the connection's time. */
    const Duration start_;
    Duration end_;
    Duration lastSound_;
    size_t bytes_ = 0;
    bool finished_ = false;
    uint64_t nextLine_ = 0;
    std::ofstream results_;

    Pipeline pipeline_;
    GstElement *video_ = nullptr;
    /* Null if there is no sound, or once it has stopped. */
    GstElement *sound_ = nullptr;
};

} // namespace nnpipe::app

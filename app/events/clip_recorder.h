#pragma once

#include "app/events/event_folder.h"
#include "app/plan/plan.h"
#include "app/runtime/context.h"
#include "app/runtime/frame_src.h"

namespace nnpipe::app {

/*
 * Encodes a stream all the time, and keeps its last seconds in memory, so that a clip can start
 * before its event. One thread may use it at a time.
 */
class ClipRecorder
{
public:
    ClipRecorder(SaveConfig save, const ElementList &encoder, EventFolder &folder,
                 Console &console);
    /* Finishes the clip that is being written. */
    ~ClipRecorder();

    /* What is wanted of one frame. */
    struct Request {
        /* The files to make of the video around it, and how far that reaches. */
        std::vector<Path> clips;
        Duration before = {};
        Duration after = {};
        /* No clip that begins from now on may show an earlier frame. */
        bool hidesEarlier = false;
    };

    /* Throws if encoding has failed. */
    void add(Frame frame, Request request);

private:
    using Sample = MiniObjectPtr<GstSample>;

    struct Clip {
        Clip(const Path &file, Duration first, Console &console);

        Pipeline pipeline;
        GstElement *source;
        /* Events that follow each other closely have one clip, under each of their names. */
        std::vector<Path> names;
        Duration start;
        Duration end = {};
        size_t bytes = 0;
    };

    void warn(const std::string &text);
    void take(Sample sample);
    void trimHistory(Duration time);
    void begin(const Path &file, Duration event, Duration after);
    void write(GstSample *sample);
    void finishClip();

    const SaveConfig save_;
    EventFolder &folder_;
    Console &console_;

    /* Guards requests_, which has the time and the request of each frame in the encoder. */
    std::mutex mutex_;
    std::deque<std::pair<Duration, Request>> requests_;

    /* These belong to the encoder's thread. */
    Duration before_ = {};
    Duration earliest_ = {};
    /* Clips that wait for a keyframe, each with the time of its event and its length after that. */
    std::vector<std::tuple<Path, Duration, Duration>> waiting_;
    /* The first sample is a keyframe. */
    std::deque<Sample> recent_;
    std::unique_ptr<Clip> clip_;

    Pipeline encoder_;
    FrameSrc frameSrc_;
};

} // namespace nnpipe::app

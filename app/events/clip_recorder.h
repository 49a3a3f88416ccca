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
    ClipRecorder(const SaveConfig &save, const ElementList &encoder, EventFolder &folder,
                 Console &console);
    /* Finishes the clip that is being written. */
    ~ClipRecorder();

    /* `clips` are the files to make of the video around this frame. Throws if encoding has failed.
     */
    void add(Frame frame, const std::vector<Path> &clips);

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

    void take(Sample sample);
    void begin(const Path &file, Duration event);
    void write(GstSample *sample);
    void finishClip();

    const SaveConfig &save_;
    EventFolder &folder_;
    Console &console_;

    /* Guards requests_. */
    std::mutex mutex_;
    std::deque<std::pair<Duration, Path>> requests_;

    /* These belong to the encoder's thread. The first sample is a keyframe. */
    std::deque<Sample> recent_;
    std::unique_ptr<Clip> clip_;

    Pipeline encoder_;
    FrameSrc frameSrc_;
};

} // namespace nnpipe::app

#pragma once

#include "app/runtime/pipeline.h"

namespace nnpipe::app {

/* Where frames enter a pipeline. One thread may push, and any may end it. */
class FrameSrc
{
public:
    /*
     * When `depth` frames are waiting, push() drops the oldest if `leaks`, and otherwise waits. A
     * deep one holds fewer of large frames.
     */
    FrameSrc(Pipeline &pipeline, unsigned depth, bool leaks);

    GstElement *element() const { return source_.get(); }
    void push(Frame frame);
    void end();
    /* Before the pipeline starts. It is what the elements go by to tell a service from a job. */
    void markLive();

    uint64_t waiting() const;
    uint64_t pushed() const { return pushed_; }
    /* For a frame that was dropped before or after it waited here. */
    void countDropped() { dropped_++; }
    uint64_t dropped() const { return dropped_; }

private:
    /* A thread may still push when the pipeline has gone. */
    ObjectPtr<GstElement> source_;
    const unsigned deepest_;
    const bool leaks_;
    guint64 depth_;
    CapsPtr caps_;
    std::atomic<uint64_t> pushed_ = 0;
    std::atomic<uint64_t> dropped_ = 0;
};

} // namespace nnpipe::app

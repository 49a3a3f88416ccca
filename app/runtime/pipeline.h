#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <optional>

#include <gst/video/video.h>

#include "app/plan/element_list.h"
#include "app/status/console.h"
#include "gst/common/bin_elements.h"
#include "gst/common/handles.h"

namespace nnpipe::app {

struct Frame {
    BufferPtr buffer;
    GstVideoInfo info = {};

    std::chrono::nanoseconds time() const
    {
        return std::chrono::nanoseconds(GST_BUFFER_PTS(buffer.get()));
    }
    std::chrono::nanoseconds duration() const
    {
        return std::chrono::nanoseconds(GST_BUFFER_DURATION(buffer.get()));
    }
    /* Another holder of the same pixels. */
    Frame shared() const { return {BufferPtr(gst_buffer_ref(buffer.get())), info}; }
};

/* The first error on a pipeline's bus. */
struct Failure {
    std::string text;
    GQuark domain = 0;
    int code = 0;

    bool is(GQuark otherDomain, int otherCode) const
    {
        return domain == otherDomain && code == otherCode;
    }
};

/* A GstPipeline that is put together from chains. Warnings and notes on its bus go to the console.
 */
class Pipeline
{
public:
    /* These are called on a streaming thread. If `take` returns false, the stream ends. */
    struct Receiver {
        std::function<bool(Frame)> take;
        std::function<void()> end;
    };

    Pipeline(const std::string &name, Console &console);
    Pipeline(const Pipeline &) = delete;
    Pipeline &operator=(const Pipeline &) = delete;
    ~Pipeline() { stop(); }

    /* Adds the chain after `last`, which may be null, and returns its last element. */
    GstElement *append(const ElementList &elements, GstElement *last);
    /* Ends a chain by handing its frames over, with their running time as their timestamp. */
    void deliver(GstElement *last, Receiver receiver);

    GstElement *element() const { return pipeline_.get(); }
    ObjectPtr<GstElement> find(const std::string &name) const;
    void forEachElement(const std::function<void(GstElement *)> &visit) const;
    /* Calls it for each element that the pipeline has or will get, at any depth. */
    void configureElements(void (*configure)(GstElement *));

    /* Puts it on the clock that all pipelines share. `base` is when its running time is zero. */
    void shareClock(std::optional<std::chrono::steady_clock::time_point> base);
    /* Once it plays. */
    std::chrono::steady_clock::time_point baseTime() const;

    void start();
    void stop();
    /* Into GST_DEBUG_DUMP_DOT_DIR, or else the working directory. */
    void writeGraph() const;

    /* These are thread-safe. */
    void fail(Failure failure);
    std::optional<Failure> failure() const;
    /* The same, but only once. */
    std::optional<Failure> takeNewFailure() const;
    bool hasEnded() const { return ended_; }
    /* Whether an HTTP server has answered one of its elements with an error. */
    bool wasRefused() const { return refused_; }
    bool isDone() const { return hasEnded() || failure(); }

private:
    struct FrameSink {
        Pipeline &pipeline;
        Receiver receiver;
        GstVideoInfo info = {};
        GstSegment segment = {};

        GstPadProbeReturn handle(GstPadProbeInfo *probe);
    };

    void hear(GstMessage *message);

    Console &console_;
    std::list<FrameSink> frameSinks_;
    std::atomic<bool> ended_ = false;
    std::atomic<bool> refused_ = false;
    /* Guards the two members below it. */
    mutable std::mutex mutex_;
    std::optional<Failure> failure_;
    mutable bool failureTaken_ = false;
    ObjectPtr<GstElement> pipeline_;
};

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
    GstVideoInfo info_ = {};
    std::atomic<uint64_t> pushed_ = 0;
    std::atomic<uint64_t> dropped_ = 0;
};

} // namespace nnpipe::app

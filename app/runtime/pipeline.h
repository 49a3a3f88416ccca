#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>

#include "app/plan/element_list.h"
#include "app/runtime/context.h"
#include "app/runtime/frame.h"
#include "app/status/recent_trouble.h"
#include "gst/common/bin_elements.h"
#include "gst/common/handles.h"

namespace nnpipe::app {

/* The first error on a pipeline's bus. */
struct Failure {
    std::string text;
    GQuark domain = 0;
    int code = 0;
    /* Why the stream stopped, if the element says so. */
    GstFlowReturn flow = GST_FLOW_OK;

    bool is(GQuark otherDomain, int otherCode) const
    {
        return domain == otherDomain && code == otherCode;
    }
};

/*
 * A GstPipeline that is put together from element lists. Warnings on its bus go to the console. An
 * error or the end of the stream is recorded on the thread that posts it, so that it is known
 * before whatever that thread does next.
 */
class Pipeline
{
public:
    /* These are called on a streaming thread. If `take` returns false, the stream ends. */
    struct Receiver {
        std::function<bool(Frame)> take;
        std::function<void()> end;
    };

    /* For one whose owner uses wait(), and that has no live source. */
    Pipeline(const std::string &name, Console &console);
    /* The main loop watches its bus: it answers LATENCY, and wakes when the pipeline is done. */
    Pipeline(const std::string &name, const Context &context);
    Pipeline(const Pipeline &) = delete;
    Pipeline &operator=(const Pipeline &) = delete;
    ~Pipeline();

    /* Adds the elements after `last`, which may be null, and returns its last element. */
    GstElement *append(const ElementList &elements, GstElement *last);
    /* Ends the pipeline after `last` and hands its frames over, with their running time as their
     * timestamp. */
    void deliver(GstElement *last, Receiver receiver);

    GstElement *element() const { return pipeline_.get(); }
    ObjectPtr<GstElement> find(const std::string &name) const;
    void forEachElement(const std::function<void(GstElement *)> &visit) const;
    /* Calls it for each element that the pipeline has or will get, at any depth. */
    void configureElements(void (*configure)(GstElement *));

    /* Puts it on the clock that all pipelines share. `base` is when its running time is zero. */
    void shareClock(std::optional<Clock::time_point> base);
    /* Once it plays. */
    Clock::time_point baseTime() const;

    void start();
    void stop();
    /* Into GST_DEBUG_DUMP_DOT_DIR, or else the working directory. */
    void writeGraph() const;

    /* These are thread-safe. */
    void fail(Failure failure);
    std::optional<Failure> failure() const;
    /* The same, but only once. */
    std::optional<Failure> takeNewFailure() const;
    bool hasEnded() const { return endTime() != kNever; }
    /* When its stream ended, or kNever. */
    Clock::time_point endTime() const { return endTime_; }
    /* Whether an HTTP server has answered one of its elements with an error. */
    bool wasRefused() const { return refused_; }
    /* The last warning of a running nninfer or of the user's code, if that was a moment ago. */
    std::string modelWarning() const { return modelWarning_.cause(); }
    /* On how many frames a script or decoder of the user has failed. */
    uint64_t codeFailures() const { return codeFailures_; }
    bool isDone() const { return hasEnded() || failure(); }
    /* Returns once it is done, at the deadline, at a stop, or when `ready` holds after a notify().
     */
    void wait(Clock::time_point deadline, const std::stop_token &stop = {},
              const std::function<bool()> &ready = {}) const;
    void notify() const;

private:
    struct FrameSink {
        Pipeline &pipeline;
        Receiver receiver;
        /* It has no buffer, and no caps until those of raw video have come. */
        Frame format = {};
        GstSegment segment = {};

        GstPadProbeReturn handle(GstPad *pad, GstPadProbeInfo *probe);
    };

    Pipeline(const std::string &name, Console &console, MainLoop *loop);

    /* Returns whether the bus watch needs the message too. */
    bool record(GstMessage *message);
    void keepFailure(Failure failure);

    Console &console_;
    /* Null unless its bus is watched. */
    MainLoop *const loop_;
    std::list<FrameSink> frameSinks_;
    std::atomic<Clock::time_point> endTime_ = kNever;
    std::atomic<bool> refused_ = false;
    RecentTrouble modelWarning_;
    std::atomic<uint64_t> codeFailures_ = 0;
    /* Guards the four members below it. */
    mutable std::mutex mutex_;
    mutable std::condition_variable_any notified_;
    mutable uint64_t notifications_ = 0;
    std::optional<Failure> failure_;
    mutable bool failureTaken_ = false;
    ObjectPtr<GstElement> pipeline_;
    SourcePtr watch_;
};

} // namespace nnpipe::app

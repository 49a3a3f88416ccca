#pragma once

#include <atomic>
#include <set>

#include <gst/gst.h>

#include "app/plan/plan.h"
#include "app/status/console.h"

namespace nnpipe::app {

/* Writes what leaves one element as a text file for each frame, under the names that TI's C++ app
 * uses. */
class DebugDump
{
public:
    /* Throws if the folder cannot be made. */
    DebugDump(const FlowConfig &flow, const SourcePlan &source, const std::string &model,
              Section section, Console &console);

    /* This has to outlive the element's stream. */
    void watch(GstElement *element);
    /* Before its first frame, which follows so many. `begun` holds the dumps of this run. */
    void startAfter(uint64_t frames, std::set<Path> &begun);
    /* While its flow blurs, it leaves out tensors that may be pictures. From any thread. */
    void setBlurring(bool blurs) { blurs_ = blurs; }

private:
    void begin();
    void write(GstElement *element, GstBuffer *buffer);
    std::string describe(GstBuffer *buffer) const;

    const FlowConfig &flow_;
    const Section section_;
    const bool endless_;
    const Path folder_;
    /* What stands before and after the frame's number in a file's name. */
    const std::string prefix_;
    std::string suffix_ = ".txt";
    Console &console_;
    int64_t frames_ = 0;
    bool hasBegun_ = false;
    bool failed_ = false;
    std::atomic<bool> blurs_ = false;
};

} // namespace nnpipe::app

#pragma once

#include <gst/gst.h>

#include "app/config/app_config.h"
#include "app/status/console.h"

namespace nnpipe::app {

/* Writes what leaves one element as a text file for each frame, under the names that TI's C++ app
 * uses. */
class DebugDump
{
public:
    /* Throws if the folder cannot be made. */
    DebugDump(const FlowConfig &flow, const std::string &input, const std::string &model,
              Section section, Console &console);

    /* This has to outlive the element's stream. */
    void watch(GstElement *element);

private:
    void write(GstBuffer *buffer);
    std::string describe(GstBuffer *buffer) const;

    const FlowConfig &flow_;
    const Section section_;
    const Path folder_;
    Console &console_;
    int64_t frames_ = 0;
    bool failed_ = false;
};

} // namespace nnpipe::app

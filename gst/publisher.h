#pragma once

#include <memory>
#include <mutex>

#include <gst/gst.h>

#include "core/description.h"
#include "core/results.h"
#include "publish/line_writer.h"

namespace nnpipe {

/* Sends each frame's results where the settings say: to a file, the bus, both or neither. */
class Publisher
{
public:
    Publisher(GstElement *element, std::string defaultStream)
        : element_(element), defaultStream_(std::move(defaultStream))
    {
    }

    /* Starts the file afresh, if the settings name one that is not open yet. */
    void open(const PostprocessSettings &settings);
    /* It gives the results their identity first. */
    void publish(const PostprocessSettings &settings, GstBuffer *frame, Results &results);
    void drain();

    /* The only method that another thread than the streaming one may call. */
    void setInterrupted(bool interrupted);

private:
    GstElement *element_;
    std::string defaultStream_;
    uint64_t frames_ = 0;
    /* Guards the pointer against setInterrupted(). The streaming thread reads it freely. */
    std::mutex mutex_;
    std::unique_ptr<LineWriter> writer_;
};

} // namespace nnpipe

#pragma once

#include <deque>
#include <mutex>

#include "app/config/shard.h"
#include "app/plan/blur_rule.h"
#include "app/status/json_output.h"
#include "core/results.h"
#include "publish/line_writer.h"

namespace nnpipe::app {

/* The latest events of all flows, which outlive a restart. It is thread-safe. */
class EventLog
{
public:
    struct Entry {
        std::string id;
        std::string input;
        std::string type;
        /* As results have it, so that it sorts by time. */
        std::string time;
        /* That of its flow at the time. */
        BlurRule blur;
        /* The event as JSON, with its input, stream and time. */
        std::string json;
    };

    /* What is empty leaves nothing out. */
    struct Filter {
        std::string id;
        std::string input;
        std::string type;
        /* The id of an event. */
        std::string before;
        /* Times as results have them. The second is not included. */
        std::string from;
        std::string until;
    };

    /* Takes up what earlier runs of this config have left, and adds to that from now on. */
    void open(const Path &config, const Shard &shard);
    void add(const std::string &input, const BlurRule &blur, const FrameResults &results);

    /* Newest first. */
    std::vector<Entry> find(const Filter &filter, size_t most) const;

private:
    void keep(const Json &line);
    void store(const std::string &line);

    /* Guards the members below it. */
    mutable std::mutex mutex_;
    std::deque<Entry> entries_;
    Path file_;
    std::unique_ptr<LineWriter> writer_;
    size_t linesInFile_ = 0;
};

} // namespace nnpipe::app

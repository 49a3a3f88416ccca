#include "app/events/event_log.h"

#include <fstream>

#include "app/plan/counts_files.h"
#include "gst/elements.h"
#include "publish/json.h"

namespace nnpipe::app {

namespace {

constexpr size_t kMostLoggedEvents = 10'000;
constexpr int kEventLogVersion = 1;

Path earlierLogOf(Path file)
{
    return file += ".1";
}

} // namespace

/* This serves the page alone. If it cannot be stored, results and snapshots are not affected. */
void EventLog::open(const Path &config, const Shard &shard)
{
    const std::lock_guard lock(mutex_);
    file_ =
        installation().sites / stateNameOf(config) / fmt::format("events-{}.jsonl", shard.index);
    for (const Path &file : {earlierLogOf(file_), file_}) {
        std::ifstream stream(file);
        linesInFile_ = 0;
        for (std::string line; std::getline(stream, line); linesInFile_++) {
            try {
                if (const Json parsed = Json::parse(line); parsed.at("version") == kEventLogVersion)
                    keep(parsed);
            } catch (const Json::exception &) {
                /* A loss of power may have cut the line short. */
                continue;
            }
        }
    }
    g_mkdir_with_parents(file_.parent_path().c_str(), 0700);
    try {
        writer_ = std::make_unique<LineWriter>(
            file_, [](const std::string &) {}, std::chrono::hours(24 * 365));
        writer_->begin(LineWriter::Mode::Append);
    } catch (const Error &) {
        writer_.reset();
    }
}

void EventLog::add(const std::string &input, const BlurRule &blur, const FrameResults &results)
{
    FrameResults bare;
    bare.identity = results.identity;
    bare.events = results.events;
    const Json message = Json::parse(toJson(bare));
    const std::lock_guard lock(mutex_);
    for (const Json &own : message.at("events")) {
        Json event = {
            {"input", input}, {"stream", message.at("stream")}, {"time", message.at("time")}};
        event.update(own);
        const Json line = {{"version", kEventLogVersion},
                           {"blurred", blur.classes},
                           {"blur_threshold", blur.effectiveThreshold()},
                           {"event", event}};
        keep(line);
        store(dumpJson(line, -1));
    }
}

void EventLog::keep(const Json &line)
{
    const Json &event = line.at("event");
    entries_.push_front({event.at("id"),
                         event.at("input"),
                         event.at("type"),
                         event.at("time"),
                         {line.at("blurred"), line.at("blur_threshold")},
                         dumpJson(event, -1)});
    if (entries_.size() > kMostLoggedEvents)
        entries_.pop_back();
}

void EventLog::store(const std::string &line)
try {
    if (!writer_ || !writer_->offer(line) || ++linesInFile_ < kMostLoggedEvents)
        return;
    std::error_code failed;
    std::filesystem::rename(file_, earlierLogOf(file_), failed);
    writer_->reopen();
    linesInFile_ = 0;
} catch (const Error &) {
    writer_.reset();
}

std::vector<EventLog::Entry> EventLog::find(const Filter &filter, size_t most) const
{
    const auto matches = [](const std::string &wanted, const std::string &value) {
        return wanted.empty() || wanted == value;
    };
    std::vector<Entry> found;
    bool reached = filter.before.empty();
    const std::lock_guard lock(mutex_);
    for (auto one = entries_.begin(); one != entries_.end() && found.size() < most; ++one) {
        if (reached && matches(filter.id, one->id) && matches(filter.input, one->input) &&
            matches(filter.type, one->type) && one->time >= filter.from &&
            (filter.until.empty() || one->time < filter.until))
            found.push_back(*one);
        reached |= one->id == filter.before;
    }
    return found;
}

} // namespace nnpipe::app

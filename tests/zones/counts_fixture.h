#pragma once

#include <atomic>

#include <glib.h>
#include <gmock/gmock.h>

#include "base/files.h"
#include "base/handle.h"
#include "decode/settings.h"
#include "support/tracked_detector.h"
#include "zones/saved_counts.h"
#include "zones/zone_analytics.h"

namespace nnpipe::test {

using namespace std::chrono_literals;
using Detections = std::vector<Detection>;
using ByClass = std::map<std::string, InOutCounts>;

/* A box of 100 by 100 pixels. The label's first letter stands for its class id. */
inline Detection boxAt(float x, float y, const char *label = "car", float score = 0.9F)
{
    return {{"net", label[0], label}, score, {x - 50, y - 100, x + 50, y}};
}

/* The zone `yard` is the frame's right half, and `gate` is its left edge. */
class Counts : public testing::Test
{
protected:
    Counts()
    {
        configure();
        restart();
    }
    ~Counts() override
    {
        analytics_.reset();
        std::filesystem::remove_all(folder_);
    }

    void configure()
    {
        settings_.zones = {std::make_shared<const ZoneSpecs>(zones_), "zones"};
        settings_.lines = {std::make_shared<const ZoneSpecs>(lines_), "lines"};
    }

    void useFile() { settings_.countsFile = {file_.string(), "counts-file"}; }

    void restart()
    {
        analytics_.reset();
        analytics_ = std::make_unique<ZoneAnalytics>();
        analytics_->start([this](const std::string &) { warnings_++; });
        first_ = TrackedDetector(0);
        second_ = TrackedDetector(1);
        stamp_.time = {};
    }

    void see(const Detections &found, int frames = 1, const Detections &ofSecond = {})
    {
        for (int i = 0; i < frames; i++) {
            stamp_.time += interval_;
            FrameResults results(stamp_.size);
            Detections &all = results.detections.emplace();
            first_.infer(found, stamp_);
            second_.infer(ofSecond, stamp_);
            first_.addTo(results, stamp_.time);
            second_.addTo(results, stamp_.time);
            for (; all.size() > limit_; all.pop_back())
                results.overLimit.push_back(all.back());
            analytics_->update(settings_, stamp_, results);
            tallies_.clear();
            for (const ZoneCounts &counts : results.zoneCounts)
                tallies_[counts.spec->name] = counts;
            events_.insert(events_.end(), results.events.begin(), results.events.end());
        }
    }

    /* From left of the gate into the yard. */
    void drive(const std::function<void(float x, int frame)> &show)
    {
        for (int frame = 0; frame < 30; frame++)
            show(static_cast<float>(300 + 15 * frame), frame);
    }
    void driveIn()
    {
        drive([&](float x, int) { see({boxAt(x, 500)}); });
        see({boxAt(735, 500)}, 20);
    }

    void outage()
    {
        stamp_.time += 20s;
        stamp_.gaps++;
    }

    const ZoneCounts &yard() const { return tallies_.at("yard"); }
    const ZoneCounts &gate() const { return tallies_.at("gate"); }
    std::string text() const { return readStart(file_, "file", 1 << 20); }
    SavedCounts onDisk() const { return isFile(file_) ? parseCounts(text(), "") : SavedCounts(); }
    bool hasSavedAnEntry() const
    {
        const std::vector<SavedCounts::Object> objects = onDisk().objects;
        return !objects.empty() && !objects[0].stays.empty();
    }

    std::vector<ZoneSpec> zones_ = {{"yard", {{500, 0}, {1000, 0}, {1000, 1000}, {500, 1000}}}};
    std::vector<ZoneSpec> lines_ = {{"gate", {{500, 1000}, {500, 0}}}};
    const Path folder_ = Handle<char, g_free>(g_dir_make_tmp(nullptr, nullptr)).get();
    const Path file_ = folder_ / "new" / "counts.json";
    ZoneSettings settings_;
    FrameStamp stamp_ = {{1000, 1000}};
    StreamTime interval_ = 100ms;
    size_t limit_ = kMostDetections;
    TrackedDetector first_;
    TrackedDetector second_;
    std::atomic<int> warnings_ = 0;
    std::unique_ptr<ZoneAnalytics> analytics_;
    std::map<std::string, ZoneCounts> tallies_;
    std::vector<Event> events_;
};

} // namespace nnpipe::test

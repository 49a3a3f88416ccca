/*
 * Feeds detections to trackers and zones as the elements would, and prints the counts.
 * counting.py runs it and scores the result.
 *
 * In:  "clip WIDTH HEIGHT THRESHOLD PLACES", and for each zone and then each line "COUNT" and COUNT
 *      times "X Y". Then for each frame either "skip NANOSECONDS", or "infer NANOSECONDS COUNT" and
 *      COUNT times "X1 Y1 X2 Y2 SCORE CLASS DETECTOR".
 * Out: a line for each frame, with "OCCUPANCY FIRST SECOND" for each place. The last two are a
 *      zone's entries and exits, or a line's crossings each way.
 */
#include <iostream>

#include "support/tracked_detector.h"
#include "zones/zone_analytics.h"

namespace nnpipe::test {
namespace {

class Clip
{
public:
    Clip()
    {
        size_t places = 0;
        std::cin >> frame_.width >> frame_.height >> threshold_ >> places;
        ZoneSpecs zones;
        ZoneSpecs lines;
        for (size_t i = 0; i < places; i++) {
            size_t count = 0;
            std::cin >> count;
            ZoneSpec spec = {std::to_string(i), std::vector<Point>(count)};
            for (Point &point : spec.points)
                std::cin >> point.x >> point.y;
            (spec.isLine() ? lines : zones).list.push_back(spec);
        }
        settings_.zones = {std::make_shared<const ZoneSpecs>(zones), "zones"};
        settings_.lines = {std::make_shared<const ZoneSpecs>(lines), "lines"};
        analytics_.start([](const std::string &text) { std::cerr << text << '\n'; });
    }

    void readFrame(bool inferred)
    {
        int64_t nanoseconds = 0;
        std::cin >> nanoseconds;
        const FrameStamp stamp = {frame_, StreamTime(nanoseconds)};
        if (inferred)
            infer(stamp);

        FrameResults results(frame_, {std::vector<Detection>()});
        for (const auto &[stage, detector] : detectors_)
            detector.addTo(results, stamp.time);
        analytics_.update(settings_, stamp, results);
        for (const ZoneCounts &counts : results.zoneCounts)
            std::cout << counts.occupancy << ' ' << counts.inOut[0] << ' ' << counts.inOut[1]
                      << ' ';
        std::cout << '\n';
    }

private:
    void infer(const FrameStamp &stamp)
    {
        size_t count = 0;
        std::cin >> count;
        std::map<unsigned, std::vector<Detection>> found;
        for (size_t i = 0; i < count; i++) {
            Detection one;
            unsigned stage = 0;
            std::cin >> one.box.x1 >> one.box.y1 >> one.box.x2 >> one.box.y2 >> one.score >>
                one.category.classId >> stage;
            one.category.model = std::to_string(stage);
            found[stage].push_back(one);
            detectors_.try_emplace(stage, stage, threshold_);
        }
        for (auto &[stage, detector] : detectors_)
            detector.infer(found[stage], stamp);
    }

    Size frame_;
    float threshold_ = 0;
    ZoneSettings settings_;
    std::map<unsigned, TrackedDetector> detectors_;
    ZoneAnalytics analytics_;
};

int run()
{
    std::optional<Clip> clip;
    for (std::string word; std::cin >> word;) {
        if (word == "clip")
            clip.emplace();
        else if (clip && (word == "infer" || word == "skip"))
            clip->readFrame(word == "infer");
        else
            std::cin.setstate(std::ios::failbit);
        if (!std::cin) {
            std::cerr << "The input is malformed at \"" << word << "\"\n";
            return 1;
        }
    }
    return 0;
}

} // namespace
} // namespace nnpipe::test

int main()
{
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);
    return nnpipe::test::run();
}

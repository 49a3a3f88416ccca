/* Prints the CPU time of tracking and zones for one frame, as JSON: crowd_benchmark BOXES SPREAD */

#include <iostream>
#include <random>
#include <set>

#include "decode/decoder.h"
#include "support/tracked_detector.h"
#include "zones/zone_analytics.h"

namespace nnpipe::test {
namespace {

constexpr Size kFrame = {1920, 1080};
constexpr int kWarmUp = 10;
constexpr int kTimed = 30;

/* The boxes walk about in the middle `spread` of the frame, and their edges jitter. */
void measure(size_t count, float spread)
{
    std::mt19937 engine(count);
    const auto between = [&](float least, float most) {
        return std::uniform_real_distribution(least, most)(engine);
    };
    std::vector<std::pair<Box, Point>> walkers;
    while (walkers.size() < count) {
        const Point centre = {960 + between(-860, 860) * spread, 540 + between(-400, 400) * spread};
        walkers.emplace_back(
            Box::around(std::array{centre}).grown(between(30, 50), between(70, 110)),
            Point{between(-2, 2), between(-1, 1)});
    }
    ZoneSettings settings;
    const ZoneSpec zone = {"zone", {{400, 200}, {1500, 200}, {1500, 900}, {400, 900}}};
    const ZoneSpec line = {"line", {{960, 0}, {960, 1080}}};
    settings.zones = {std::make_shared<const ZoneSpecs>(ZoneSpecs{.list = {zone}}), "zones"};
    settings.lines = {std::make_shared<const ZoneSpecs>(ZoneSpecs{.list = {line}}), "lines"};
    TrackedDetector detector;
    ZoneAnalytics analytics;
    analytics.start([](const std::string &text) { std::cerr << text << '\n'; });

    clock_t spent = 0;
    std::set<uint64_t> ids;
    for (int frame = 0; frame < kWarmUp + kTimed; frame++) {
        std::vector<Detection> detections(count);
        for (size_t i = 0; i < count; i++) {
            auto &[box, step] = walkers[i];
            box = Transform{1, 1, step.x, step.y}.apply(box);
            detections[i].box = {box.x1 + between(-1, 1), box.y1 + between(-1, 1),
                                 box.x2 + between(-1, 1), box.y2 + between(-1, 1)};
            detections[i].score = between(0.5F, 0.9F);
        }
        std::ranges::sort(detections, std::greater(), &Detection::score);
        const FrameStamp stamp = {kFrame, std::chrono::milliseconds(40) * frame};
        FrameResults results(kFrame);
        const clock_t began = clock();
        detector.infer(detections, stamp);
        detector.addTo(results, stamp.time);
        analytics.update(settings, stamp, results);
        spent += frame < kWarmUp ? 0 : clock() - began;
        for (const Detection &one : listOf(results.detections))
            ids.insert(one.trackId);
    }
    std::cout << R"({"cpu_ms": )" << 1e3 * static_cast<double>(spent) / CLOCKS_PER_SEC / kTimed
              << R"(, "ids": )" << ids.size() << "}\n";
}

} // namespace
} // namespace nnpipe::test

int main(int argc, char **argv)
{
    try {
        if (argc != 3)
            throw std::invalid_argument("usage: crowd_benchmark BOXES SPREAD");
        nnpipe::test::measure(std::stoul(argv[1]), std::stof(argv[2]));
        return 0;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}

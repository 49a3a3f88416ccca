/*
 * Feeds detections to the Tracker, and prints the boxes with ids that the elements would report.
 * tracking.py runs it and scores the result.
 *
 * In:  "clip WIDTH HEIGHT", then for each frame either "skip NANOSECONDS", or
 *      "infer NANOSECONDS COUNT" and COUNT times "X1 Y1 X2 Y2 SCORE CLASS STRONG".
 * Out: a line for each frame, with "ID X1 Y1 X2 Y2" for each box.
 */
#include <iostream>
#include <string>

#include "track/tracker.h"

namespace nnpipe {
namespace {

constexpr std::chrono::seconds kMemory(2);

Tracker::Time readTime()
{
    int64_t nanoseconds = 0;
    std::cin >> nanoseconds;
    return Tracker::Time(nanoseconds);
}

std::vector<Observation> readObservations()
{
    size_t count = 0;
    std::cin >> count;
    std::vector<Observation> observations(count);
    for (Observation &one : observations)
        std::cin >> one.box.x1 >> one.box.y1 >> one.box.x2 >> one.box.y2 >> one.score >>
            one.classId >> one.strong;
    return observations;
}

int run()
{
    Tracker tracker(kMemory);
    Size frame;
    std::vector<Observation> observations;
    std::vector<TrackMatch> matches;
    for (std::string word; std::cin >> word;) {
        if (word == "clip") {
            std::cin >> frame.width >> frame.height;
            tracker.reset();
            matches.clear();
            continue;
        }
        const Tracker::Time time = readTime();
        if (word == "infer") {
            observations = readObservations();
            matches = tracker.update(observations, time, frame);
        }
        if (!std::cin || (word != "infer" && word != "skip")) {
            std::cerr << "The input is malformed at \"" << word << "\"\n";
            return 1;
        }
        for (size_t i = 0; i < matches.size(); i++) {
            if (matches[i].id == 0)
                continue;
            const Box box = tracker.predict(matches[i].key, observations[i].box, time);
            std::cout << matches[i].id << ' ' << box.x1 << ' ' << box.y1 << ' ' << box.x2 << ' '
                      << box.y2 << ' ';
        }
        std::cout << '\n';
    }
    return 0;
}

} // namespace
} // namespace nnpipe

int main()
{
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);
    return nnpipe::run();
}

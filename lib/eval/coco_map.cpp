#include "eval/coco_map.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace nnpipe {

namespace {

constexpr size_t kMostDetections = 100;
constexpr int kOverlapSteps = 10;
constexpr int kRecallSteps = 100;

struct AreaRange {
    double least;
    double most;

    bool excludes(const CocoBox &box) const { return box.area < least || box.area > most; }
};

constexpr AreaRange kAnyArea = {0, 1e10};

/* One class in one picture. The detections are best first. */
struct ImageBoxes {
    std::vector<CocoBox> truths;
    std::vector<CocoBox> detections;
};

using Images = std::map<int64_t, ImageBoxes>;

/* Any part of a crowd is a match, so its own size does not count. */
double overlapOf(const CocoBox &found, const CocoBox &truth)
{
    const double width =
        std::min(found.x + found.width, truth.x + truth.width) - std::max(found.x, truth.x);
    const double height =
        std::min(found.y + found.height, truth.y + truth.height) - std::max(found.y, truth.y);
    if (width <= 0 || height <= 0)
        return 0;
    const double own = found.width * found.height;
    return width * height / (truth.crowd ? own : own + truth.width * truth.height - width * height);
}

struct Outcome {
    double score;
    bool right;
};

/* Adds an outcome for each detection that counts, and returns the true boxes that count. */
size_t matchImage(const ImageBoxes &imageBoxes, double leastOverlap, AreaRange areas,
                  std::vector<Outcome> &outcomes)
{
    const auto counts = [&](const CocoBox &truth) {
        return !truth.crowd && !areas.excludes(truth);
    };
    std::vector<bool> taken(imageBoxes.truths.size());
    for (const CocoBox &found : imageBoxes.detections) {
        /* A box that does not count is a match only if no other is. */
        std::optional<size_t> best;
        std::pair<bool, double> bestMerit = {false, 0};
        for (size_t i = 0; i < imageBoxes.truths.size(); i++) {
            const CocoBox &truth = imageBoxes.truths[i];
            const std::pair merit(counts(truth), overlapOf(found, truth));
            if ((!taken[i] || truth.crowd) && merit.second >= leastOverlap && merit >= bestMerit) {
                best = i;
                bestMerit = merit;
            }
        }
        if (best)
            taken[*best] = true;
        if (best ? bestMerit.first : !areas.excludes(found))
            outcomes.push_back({found.score, best.has_value()});
    }
    return std::count_if(imageBoxes.truths.begin(), imageBoxes.truths.end(), counts);
}

std::optional<double> averagePrecision(const Images &images, double leastOverlap, AreaRange areas)
{
    std::vector<Outcome> outcomes;
    size_t truths = 0;
    for (const auto &[image, imageBoxes] : images)
        truths += matchImage(imageBoxes, leastOverlap, areas, outcomes);
    if (truths == 0)
        return std::nullopt;
    std::stable_sort(outcomes.begin(), outcomes.end(),
                     [](const Outcome &a, const Outcome &b) { return a.score > b.score; });

    std::vector<double> recalls;
    std::vector<double> precisions;
    double right = 0;
    for (const Outcome &outcome : outcomes) {
        right += outcome.right;
        recalls.push_back(right / static_cast<double>(truths));
        precisions.push_back(right / static_cast<double>(recalls.size()));
    }
    /* At each recall, the best precision that it or any higher one has. */
    for (size_t i = precisions.size(); i-- > 1;)
        precisions[i - 1] = std::max(precisions[i - 1], precisions[i]);

    double sum = 0;
    for (int step = 0; step <= kRecallSteps; step++) {
        const auto reached =
            std::lower_bound(recalls.begin(), recalls.end(), step * (1.0 / kRecallSteps));
        sum += reached == recalls.end() ? 0 : precisions[reached - recalls.begin()];
    }
    return sum / (kRecallSteps + 1);
}

/* Over the classes, and over the steps of overlap from 0.5 to 0.95 that are asked for. */
std::optional<double> meanPrecision(const std::map<int64_t, Images> &classes, int firstStep,
                                    int steps, AreaRange areas)
{
    std::vector<double> found;
    for (const auto &[category, images] : classes) {
        for (int step = firstStep; step < firstStep + steps; step++) {
            const double overlap = 0.5 + step * ((0.95 - 0.5) / (kOverlapSteps - 1));
            if (const std::optional<double> precision = averagePrecision(images, overlap, areas))
                found.push_back(*precision);
        }
    }
    if (found.empty())
        return std::nullopt;
    return std::accumulate(found.begin(), found.end(), 0.0) / static_cast<double>(found.size());
}

} // namespace

CocoScores scoreCoco(const std::vector<CocoBox> &truths, std::vector<CocoBox> detections)
{
    std::map<int64_t, Images> classes;
    for (const CocoBox &truth : truths)
        classes[truth.category][truth.image].truths.push_back(truth);
    std::stable_sort(detections.begin(), detections.end(),
                     [](const CocoBox &a, const CocoBox &b) { return a.score > b.score; });
    for (const CocoBox &found : detections) {
        std::vector<CocoBox> &kept = classes[found.category][found.image].detections;
        if (kept.size() < kMostDetections)
            kept.push_back(found);
    }

    constexpr double kSmall = 32 * 32;
    constexpr double kMedium = 96 * 96;
    return {meanPrecision(classes, 0, kOverlapSteps, kAnyArea),
            meanPrecision(classes, 0, 1, kAnyArea),
            meanPrecision(classes, 5, 1, kAnyArea),
            meanPrecision(classes, 0, kOverlapSteps, {0, kSmall}),
            meanPrecision(classes, 0, kOverlapSteps, {kSmall, kMedium}),
            meanPrecision(classes, 0, kOverlapSteps, {kMedium, kAnyArea.most})};
}

} // namespace nnpipe

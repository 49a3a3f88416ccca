#include "decode/suppression.h"

#include <algorithm>

#include <opencv2/imgproc.hpp>

namespace nnpipe {

namespace {

std::vector<cv::Point2f> outlineOf(const Candidate &candidate)
{
    std::vector<cv::Point2f> outline;
    for (const Point &corner : candidate.corners())
        outline.emplace_back(corner.x, corner.y);
    return outline;
}

float overlapOf(const Candidate &a, const Candidate &b)
{
    if (a.angle == 0 && b.angle == 0)
        return a.box.overlap(b.box);
    if (a.bounds().intersected(b.bounds()).empty())
        return 0;
    std::vector<cv::Point2f> shared;
    const float both = cv::intersectConvexConvex(outlineOf(a), outlineOf(b), shared);
    return both / (a.box.area() + b.box.area() - both);
}

} // namespace

std::vector<Candidate> selectBest(std::vector<Candidate> candidates, Suppression suppression,
                                  float iou, size_t most)
{
    /* Ties go to the earlier row, so that every run gives the same order. */
    std::stable_sort(candidates.begin(), candidates.end(),
                     [](const Candidate &a, const Candidate &b) { return a.score > b.score; });

    /* Only the kept ones can suppress, so the cost is candidates times `most`. */
    std::vector<Candidate> kept;
    for (const Candidate &candidate : candidates) {
        if (kept.size() == most)
            break;
        const auto suppresses = [&](const Candidate &better) {
            return (suppression == Suppression::AnyClass || better.classId == candidate.classId) &&
                   overlapOf(better, candidate) > iou;
        };
        if (suppression == Suppression::None || std::none_of(kept.begin(), kept.end(), suppresses))
            kept.push_back(candidate);
    }
    return kept;
}

} // namespace nnpipe

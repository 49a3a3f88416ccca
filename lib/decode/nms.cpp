#include "decode/nms.h"

#include <algorithm>
#include <cmath>
#include <utility>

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
        return a.box.iou(b.box);
    if (a.bounds().intersected(b.bounds()).empty())
        return 0;
    std::vector<cv::Point2f> shared;
    const float both = cv::intersectConvexConvex(outlineOf(a), outlineOf(b), shared);
    return both / (a.box.area() + b.box.area() - both);
}

/* The kept candidates by where their centres are, so that each is compared only with those near it.
 */
class NmsGrid
{
public:
    NmsGrid(const std::vector<Candidate> &all, size_t most, float iou)
        : side_(1 + static_cast<int>(std::sqrt(std::min(all.size(), most)))), iou_(iou),
          latest_(static_cast<size_t>(side_) * side_, kNone)
    {
        std::vector<Point> centres;
        for (const Candidate &candidate : all) {
            centres.push_back(candidate.box.centre());
            upright_ = upright_ && candidate.angle == 0;
        }
        area_ = all.empty() ? Box() : Box::around(centres);
    }

    void add(const Candidate &candidate)
    {
        const Box bounds = candidate.bounds();
        largest_ = {std::max(largest_.x, bounds.width()), std::max(largest_.y, bounds.height())};
        const Point centre = candidate.box.centre();
        size_t &latest = latest_[rowOf(centre.y) * side_ + columnOf(centre.x)];
        earlier_.push_back(std::exchange(latest, kept.size()));
        kept.push_back(candidate);
    }

    bool suppresses(const Candidate &candidate, bool anyClass) const
    {
        const Box bounds = candidate.bounds();
        const Point centre = candidate.box.centre();
        const Point reach = {reachOf(bounds.width(), largest_.x),
                             reachOf(bounds.height(), largest_.y)};
        const int left = columnOf(centre.x - reach.x);
        const int right = columnOf(centre.x + reach.x);
        for (int row = rowOf(centre.y - reach.y), last = rowOf(centre.y + reach.y); row <= last;
             row++) {
            for (int column = left; column <= right; column++) {
                for (size_t i = latest_[row * side_ + column]; i != kNone; i = earlier_[i]) {
                    if ((anyClass || kept[i].classId == candidate.classId) &&
                        overlapOf(kept[i], candidate) > iou_)
                        return true;
                }
            }
        }
        return false;
    }

    std::vector<Candidate> kept;

private:
    static constexpr size_t kNone = SIZE_MAX;

    /* Upright boxes that overlap by more than t share more than t of the longer one's side. */
    float reachOf(float side, float largest) const
    {
        constexpr float kRounding = 1.001F;
        const float touching = (side + largest) / 2;
        return kRounding *
               (upright_ && iou_ > 0
                    ? std::min(touching, side * (1 - iou_) * std::max(1.0F, 0.5F / iou_))
                    : touching);
    }

    int cellOf(float offset, float length) const
    {
        const float cell = offset / length * static_cast<float>(side_);
        return cell > 0 ? static_cast<int>(std::min(cell, static_cast<float>(side_ - 1))) : 0;
    }
    int columnOf(float x) const { return cellOf(x - area_.x1, std::max(area_.width(), 1.0F)); }
    int rowOf(float y) const { return cellOf(y - area_.y1, std::max(area_.height(), 1.0F)); }

    int side_;
    float iou_;
    bool upright_ = true;
    Box area_;
    Point largest_;
    /* Each cell's candidates are a list, from its latest through those before. */
    std::vector<size_t> latest_;
    std::vector<size_t> earlier_;
};

} // namespace

std::vector<Candidate> nonMaxSuppression(std::vector<Candidate> candidates, Suppression suppression,
                                         float iou, size_t most)
{
    /* Ties go to the earlier row, so that every run gives the same order. */
    std::stable_sort(candidates.begin(), candidates.end(),
                     [](const Candidate &a, const Candidate &b) { return a.score > b.score; });

    if (suppression == Suppression::None) {
        candidates.resize(std::min(candidates.size(), most));
        return candidates;
    }
    NmsGrid keep(candidates, most, iou);
    for (size_t i = 0; i < candidates.size() && keep.kept.size() < most; i++) {
        if (!keep.suppresses(candidates[i], suppression == Suppression::AnyClass))
            keep.add(candidates[i]);
    }
    return std::move(keep.kept);
}

} // namespace nnpipe

#include "privacy/veil.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* A detector misses an object now and then, and a single clear frame would give it away. */
constexpr std::chrono::milliseconds kVeilLingers(500);
/* On each side, as a share of the box. Hair and hands stick out of it. */
constexpr float kVeilMargin = 0.1F;
constexpr float kSameObject = 0.5F;

/* Gathers the boxes to cover in one frame. */
struct VeilSearch {
    const ClassFilter &classes;
    const Results &results;
    std::vector<Box> boxes;

    /* A person walks their own height in a second, and a face moves as fast as its person. */
    float reachOf(const Box &box) const
    {
        const float speed =
            std::max({box.width(), box.height(), static_cast<float>(results.frame.height) / 4});
        return speed * std::chrono::duration<float>(results.age).count();
    }

    void search(const Findings &findings, bool parentCarried)
    {
        for (size_t i = 0; findings.detections && i < findings.detections->size(); i++) {
            const Detection &detection = (*findings.detections)[i];
            const bool carried = parentCarried || detection.seenIn;
            if (classes.matches(detection.category.classId, detection.category.label))
                add(detection, carried ? reachOf(detection.box) : 0);
            if (detection.inner)
                search(*detection.inner, carried);
        }
    }

    /* Since it was seen, the object may have gone on as expected, or any way by `reach`. */
    void add(const Detection &detection, float reach)
    {
        const Box &now = detection.box;
        const Box then = detection.seenIn.value_or(now);
        const float across = kVeilMargin * now.width();
        const float down = kVeilMargin * now.height();
        boxes.push_back(
            {std::min(now.x1, then.x1 - reach) - across, std::min(now.y1, then.y1 - reach) - down,
             std::max(now.x2, then.x2 + reach) + across, std::max(now.y2, then.y2 + reach) + down});
    }
};

} // namespace

std::vector<Box> Veil::cover(const Results &results, const ClassFilter &classes, Time now,
                             bool continues)
{
    VeilSearch found = {classes, results};
    found.search(results, false);
    std::vector<Box> &boxes = found.boxes;
    std::erase_if(patches_, [&](const Patch &patch) {
        return !continues || now - patch.seenAt > kVeilLingers ||
               std::ranges::any_of(
                   boxes, [&](const Box &box) { return box.overlap(patch.box) > kSameObject; });
    });
    for (const Box &box : boxes)
        patches_.push_back({box, now});

    if (results.partial || results.status == Status::Failed || !results.detections)
        return {Box::of(results.frame)};
    boxes.clear();
    std::ranges::transform(patches_, std::back_inserter(boxes), &Patch::box);
    return std::move(boxes);
}

} // namespace nnpipe

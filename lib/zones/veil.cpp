#include "zones/veil.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* A detector misses an object now and then, and a single clear frame would give it away. */
constexpr std::chrono::milliseconds kVeilLingers(500);
/* On each side, as a share of the box. Hair and hands stick out of it. */
constexpr float kVeilMargin = 0.1F;
constexpr float kSameObject = 0.5F;

void gatherBoxes(const Findings &findings, const ClassFilter &classes, std::vector<Box> &boxes)
{
    if (!findings.detections)
        return;
    for (const Detection &detection : *findings.detections) {
        if (classes.matches(detection.category.classId, detection.category.label)) {
            /* The object may have stopped, or gone on as expected. */
            const Box &now = detection.box;
            const Box then = detection.seenIn.value_or(now);
            const float across = kVeilMargin * now.width();
            const float down = kVeilMargin * now.height();
            boxes.push_back({std::min(now.x1, then.x1) - across, std::min(now.y1, then.y1) - down,
                             std::max(now.x2, then.x2) + across, std::max(now.y2, then.y2) + down});
        }
        if (detection.inner)
            gatherBoxes(*detection.inner, classes, boxes);
    }
}

} // namespace

std::vector<Box> Veil::cover(const Results &results, const ClassFilter &classes, Time now,
                             bool continues)
{
    std::vector<Box> boxes;
    gatherBoxes(results, classes, boxes);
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
    return boxes;
}

} // namespace nnpipe

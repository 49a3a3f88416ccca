#include "zones/duplicates.h"

#include <numeric>

#include "track/box_index.h"
#include "zones/polygon.h"

namespace nnpipe {

namespace {

/* The intersections over union from which two boxes are one object. */
struct Thresholds {
    /* If they have been one so far. */
    float together;
    /* If one of them is new. */
    float fresh;
    /* If they have been two. */
    float apart;
};

/* Two detectors draw rather different boxes around the same person. */
constexpr Thresholds kSameClass = {0.25F, 0.35F, 0.45F};
/* A car that is also a truck has nearly the same box twice. A rider and a bicycle have not. */
constexpr Thresholds kOtherClass = {0.6F, 0.7F, 0.85F};

/* The weight of one inference in the running mean, so that one bad box does not split an object. */
constexpr float kAgreementStep = 0.3F;
constexpr size_t kLargestGroup = 32;

struct Pair {
    size_t first;
    size_t second;
    float agreement;
};

bool haveSameClass(const Category &a, const Category &b)
{
    return a.label.empty() || b.label.empty() ? a.classId == b.classId : a.label == b.label;
}

/* Two model stages may run the same model. Only their track ids tell them apart. */
bool areOfTwoDetectors(const Detection &a, const Detection &b)
{
    return a.category.model != b.category.model ||
           (a.trackId && b.trackId &&
            a.trackId / kTrackIdsPerStage != b.trackId / kTrackIdsPerStage);
}

/* What one detector tracks twice under one class, as in a crowd, is two objects. */
bool areDistinct(const Detection &a, const Detection &b)
{
    return a.trackId && b.trackId && !areOfTwoDetectors(a, b) &&
           haveSameClass(a.category, b.category);
}

/* It is 0 if they are not the same object. */
float agreementOf(const TrackedBox &a, const TrackedBox &b)
{
    const Detection &one = *a.detection;
    const Detection &other = *b.detection;
    const float overlap = one.box.iou(other.box);
    if (overlap <= 0 || areDistinct(one, other))
        return 0;
    const Thresholds &least =
        areOfTwoDetectors(one, other) && haveSameClass(one.category, other.category) ? kSameClass
                                                                                     : kOtherClass;
    if (a.object == 0 || a.object != b.object)
        return overlap >= (a.confirmed && b.confirmed ? least.apart : least.fresh) ? overlap : 0;
    const float before = std::min(a.agreement, b.agreement);
    const float mean = before > 0 ? before + kAgreementStep * (overlap - before) : overlap;
    return mean >= least.together ? mean : 0;
}

/* Best first. */
std::vector<Pair> findPairs(std::span<const TrackedBox> trackedBoxes)
{
    std::vector<Box> boxes;
    boxes.reserve(trackedBoxes.size());
    for (const TrackedBox &trackedBox : trackedBoxes)
        boxes.push_back(trackedBox.detection->box);
    BoxIndex index(boxes);

    std::vector<Pair> pairs;
    for (size_t i = 0; i < boxes.size(); i++) {
        for (const size_t k : index.within(boxes[i].grown(scaleOf(boxes[i]) / 4), boxes[i], i)) {
            if (const float agreement = k > i ? agreementOf(trackedBoxes[i], trackedBoxes[k]) : 0;
                agreement > 0)
                pairs.push_back({i, k, agreement});
        }
    }
    std::ranges::stable_sort(pairs, std::greater(), &Pair::agreement);
    return pairs;
}

} // namespace

std::vector<size_t> groupDuplicates(std::span<TrackedBox> trackedBoxes)
{
    const std::vector<Pair> pairs = findPairs(trackedBoxes);
    std::vector<size_t> leaders(trackedBoxes.size());
    std::iota(leaders.begin(), leaders.end(), 0);
    std::map<size_t, std::vector<size_t>> groups;
    const auto membersOf = [&](size_t leader) -> std::vector<size_t> & {
        return groups.try_emplace(leader, 1, leader).first->second;
    };

    for (const Pair &pair : pairs) {
        const size_t first = std::min(leaders[pair.first], leaders[pair.second]);
        const size_t second = std::max(leaders[pair.first], leaders[pair.second]);
        std::vector<size_t> &kept = membersOf(first);
        const std::vector<size_t> &added = membersOf(second);
        const auto conflicts = [&](size_t a) {
            return std::ranges::any_of(kept, [&](size_t b) {
                return areDistinct(*trackedBoxes[a].detection, *trackedBoxes[b].detection);
            });
        };
        if (first == second || kept.size() + added.size() > kLargestGroup ||
            std::ranges::any_of(added, conflicts))
            continue;
        for (const size_t member : added)
            leaders[member] = first;
        kept.insert(kept.end(), added.begin(), added.end());
        trackedBoxes[pair.first].agreement = trackedBoxes[pair.second].agreement = pair.agreement;
    }
    return leaders;
}

} // namespace nnpipe

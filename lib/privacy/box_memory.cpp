#include "privacy/box_memory.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

namespace nnpipe {

namespace {

constexpr std::chrono::milliseconds kHoldTime(500);
/* A slow model's next result comes later than that, so a box also outlasts this many misses. */
constexpr int kMissesHeld = 1;
/* As long as the tracker follows weak detections. */
constexpr std::chrono::seconds kLongestWeak(10);
/* As intersection over union. */
constexpr float kSamePlace = 0.5F;
constexpr float kSameObject = 0.3F;

} // namespace

std::vector<Box> BoxMemory::update(const std::vector<Entry> &entries, const Frame &frame)
{
    const StreamTime now = frame.time;
    const auto leftOf = [](const Remembered &one) { return one.box.x1; };
    std::vector<Remembered> next;
    std::unordered_set<uint64_t> present;
    for (const Entry &entry : entries) {
        /* A box that overlaps this one by enough is at most so many times as wide. */
        const float reach = entry.box.width() / kSameObject;
        std::optional<StreamTime> strongAt;
        std::vector<Remembered *> samePlace;
        for (auto old = std::ranges::lower_bound(boxes_, entry.box.x1 - reach, {}, leftOf);
             old != boxes_.end() && old->box.x1 < entry.box.x2; ++old) {
            const float overlap = old->box.iou(entry.box);
            if (overlap > kSameObject)
                strongAt = std::max(strongAt.value_or(old->strongAt), old->strongAt);
            if (overlap > kSamePlace)
                samePlace.push_back(&*old);
        }
        if (entry.effect == Effect::Weak && !frame.sparse &&
            (!strongAt || now - *strongAt > kLongestWeak))
            continue;
        for (Remembered *old : samePlace)
            old->replaced = true;
        if (entry.objectId)
            present.insert(entry.objectId);
        if (entry.effect != Effect::Release)
            next.push_back({entry.box, entry.objectId, now,
                            entry.effect == Effect::Weak ? strongAt.value_or(now) : now, 0,
                            entry.effect != Effect::CoverIfMissed});
    }

    for (Remembered &old : boxes_) {
        /* An object that is known to be elsewhere was not missed. */
        if (present.contains(old.objectId) && !old.covered)
            continue;
        old.covered = true;
        if (present.contains(old.objectId) || !frame.sparse)
            old.misses = kMissesHeld + 1;
        else if (frame.inferred)
            old.misses++;
        if (!old.replaced && (now - old.foundAt <= kHoldTime || old.misses <= kMissesHeld))
            next.push_back(old);
    }
    std::ranges::sort(next, {}, leftOf);
    boxes_ = std::move(next);

    std::vector<Box> covered;
    for (const Remembered &one : boxes_) {
        if (one.covered)
            covered.push_back(one.box);
    }
    return covered;
}

} // namespace nnpipe

#include "track/appearance_sampler.h"

#include <algorithm>
#include <cmath>

#include "track/overlaps.h"

namespace nnpipe {

namespace {

using namespace std::chrono_literals;

constexpr int kCropsOfNewTrack = 3;
constexpr int kCropsAfterDoubt = 2;
constexpr auto kUsualPause = 450ms;
constexpr auto kPauseInContact = 250ms;
/* A track that was missed for so long may have come back on another object. */
constexpr auto kLongestMiss = 250ms;
constexpr float kClearVisibility = 0.85F;
/* As a share of the usual one. */
constexpr float kClearScore = 0.95F;
constexpr float kLeastUsefulVisibility = 0.45F;

void findVisibilities(std::span<AppearanceSampler::Subject> subjects, Size frame)
{
    /* An object that stands behind another shows around it, and so still spoils the crop. */
    constexpr float kShareFromBehind = 0.4F;
    constexpr float kAtEdge = 0.8F;
    std::vector<Box> boxes;
    for (AppearanceSampler::Subject &subject : subjects) {
        const Box inside = Box::of(frame).grown(-1);
        subject.visibility = subject.box.intersected(inside) == subject.box ? 1 : kAtEdge;
        boxes.push_back(subject.box);
    }
    for (const auto &[first, second] : overlappingPairs(boxes)) {
        const float shared = boxes[first].intersected(boxes[second]).area();
        for (const auto &[own, other] : {std::pair(first, second), std::pair(second, first)}) {
            const float weight = boxes[other].y2 >= boxes[own].y2 ? 1 : kShareFromBehind;
            subjects[own].visibility *= 1 - weight * shared / boxes[own].area();
        }
    }
}

} // namespace

void AppearanceSampler::choose(std::span<Subject> subjects, Time now, Size frame)
{
    constexpr auto kLongestAbsence = 5s;
    findVisibilities(subjects, frame);
    if (!subjects.empty()) {
        const float best = std::ranges::max(subjects, {}, &Subject::score).score;
        usualScore_ = usualScore_ > 0 ? std::lerp(usualScore_, best, 0.05F) : best;
    }
    for (Subject &subject : subjects) {
        /* A low score is the only sign that a part of the scenery hides it. */
        if (subject.score < kClearScore * usualScore_)
            subject.visibility *= std::max(subject.score, 0.0F) / (kClearScore * usualScore_);
        History &history =
            histories_.try_emplace(subject.key, History{now, Time::min(), kCropsOfNewTrack})
                .first->second;
        const bool clear = subject.visibility >= kClearVisibility;
        const bool wasMissed = history.seen < lastFrame_ && now - history.seen > kLongestMiss;
        if (wasMissed || (clear && !history.clear))
            history.wanted = std::max(history.wanted, kCropsAfterDoubt);
        history.clear = clear;
        history.seen = now;

        Time pause = clear ? kUsualPause : kPauseInContact;
        if (subject.visibility < kLeastUsefulVisibility)
            pause = kLongestPause;
        else if (history.wanted > 0)
            pause = {};
        subject.due = history.sampled <= now - pause;
    }
    lastFrame_ = now;
    std::erase_if(histories_,
                  [&](const auto &entry) { return now - entry.second.seen > kLongestAbsence; });
}

void AppearanceSampler::take(uint64_t key, Time now)
{
    History &history = histories_.at(key);
    history.sampled = now;
    history.wanted = std::max(history.wanted - 1, 0);
}

} // namespace nnpipe

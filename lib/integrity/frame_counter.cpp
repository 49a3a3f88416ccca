#include "integrity/frame_counter.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace nnpipe {

namespace {

using Time = FrameCounter::Time;

/* More than a day of video. A source that never ends must not fill the memory. */
constexpr size_t kMostTimes = 4'000'000;

/* The mean of the usual steps between sorted times, since containers round each. 0 if unknown. */
Time usualStepOf(const std::vector<Time> &times)
{
    std::vector<Time> steps;
    for (size_t i = 1; i < times.size(); i++)
        steps.push_back(times[i] - times[i - 1]);
    if (steps.empty())
        return {};
    std::ranges::sort(steps);
    const Time median = steps[steps.size() / 2];
    std::erase_if(steps, [&](Time step) { return abs(step - median) > median / 4; });
    Time sum = {};
    for (const Time step : steps)
        sum += step;
    return sum / std::ssize(steps);
}

/* Only then can a gap be told from a pause, as a recording of a screen has many of those. */
bool hasSteadyRate(const std::vector<Time> &times, Time period)
{
    size_t unusual = 0;
    for (size_t i = 1; i < times.size(); i++)
        unusual += abs(times[i] - times[i - 1] - period) > period / 4;
    return unusual * 10 <= times.size();
}

/* A demuxer passes over a segment that is empty or cut. The sound may be a little longer. */
uint64_t countLackingInPlaylist(const std::vector<Time> &times, Time period, Time length)
{
    const Time shortestGap = std::max<Time>(std::chrono::milliseconds(500), 3 * period);
    Time lacking = length - period;
    for (size_t i = 1; i < times.size(); i++) {
        const Time step = times[i] - times[i - 1];
        lacking -= step > shortestGap ? period : step;
    }
    return lacking > shortestGap ? (lacking + period / 2) / period : 0;
}

} // namespace

std::string FrameCounter::Loss::describe() const
{
    if (severalPictures)
        return "holds several pictures, and only the first could be read.";
    std::string found =
        decoded == 0
            ? "how many frames are missing is not known"
            : fmt::format("it gave {} frames, and how many more it had is not known", decoded);
    if (late)
        return fmt::format(
            "has lost {} of {} frames, which its decoder dropped to keep up with a display.",
            missing, missing + decoded);
    if (missing > 0)
        found = fmt::format("about {} of {} frames are missing", missing, missing + decoded);
    if (corrupt > 0)
        found = missing > 0 || cut ? fmt::format("{}, and {} are corrupt", found, corrupt)
                                   : fmt::format("{} of {} frames are corrupt", corrupt, decoded);
    return fmt::format("is {}: {}.", cut ? "cut short" : "damaged", found);
}

const char *FrameCounter::Loss::remedy() const
{
    return severalPictures ? "Convert it to a video, or to a file for each."
           : late          ? "Set qos=false on the sink."
                           : "Get a whole copy of it.";
}

void FrameCounter::noteCoded(std::optional<Time> time, bool isKeyframe)
{
    codedBeforeKeyframe_ += time && !isKeyframe && !firstKeyframe_;
    if (time && isKeyframe && !firstKeyframe_)
        firstKeyframe_ = time;
    if (time && firstKeyframe_ && *time >= *firstKeyframe_ && codedTimes_.size() < kMostTimes)
        codedTimes_.push_back(*time);
}

void FrameCounter::noteDecoded(std::optional<Time> time, bool isCorrupt)
{
    decoded_++;
    corrupt_ += isCorrupt && sawCleanFrame_;
    sawCleanFrame_ |= !isCorrupt;
    if (time && decodedTimes_.size() < kMostTimes)
        decodedTimes_.push_back(*time);
}

void FrameCounter::forgetPending()
{
    const Time last = decodedTimes_.empty() ? Time() : std::ranges::max(decodedTimes_);
    std::erase_if(codedTimes_, [&](Time time) { return time > last; });
}

std::optional<FrameCounter::Loss> FrameCounter::findLoss(const ContainerState &container,
                                                         std::optional<Time> statedDuration) const
{
    if (container.severalPictures && decoded_ == 1)
        return Loss{.severalPictures = true};
    std::vector<Time> shown = decodedTimes_;
    std::ranges::sort(shown);
    const Time period = usualStepOf(shown);
    const bool timed = period > Time() && shown.size() == decoded_;
    Loss loss = {container.cut, timed && !skips_ ? countUndecoded(shown, period) : 0, corrupt_,
                 decoded_};

    const bool steady = timed && !skips_ && !late_ && hasSteadyRate(shown, period);
    const bool hasLostSome = steady && loss.missing > 0;
    if (steady && container.playlistLength)
        loss.missing = std::max(loss.missing,
                                countLackingInPlaylist(shown, period, *container.playlistLength));

    if (!container.statesDuration)
        statedDuration.reset();
    const bool showsLength = statedDuration || container.length;
    if (container.cut && !showsLength) {
        loss.missing = 0;
    } else if (((container.cut || container.damaged) && timed) || hasLostSome) {
        const Time stated =
            container.cut || container.damaged ? statedDuration.value_or(Time()) : Time();
        const Time end = std::max(shown.back() + period, stated);
        /* Without its first keyframe it begins at the next. A stream's clock may lead by a second.
         */
        const bool beginsLate =
            container.damaged && !container.length && shown.front() > std::chrono::seconds(1);
        const Time span = std::max(end - (beginsLate ? Time() : shown.front()),
                                   container.length.value_or(Time()));
        const uint64_t expected = (span + period / 2) / period;
        loss.missing = std::max(loss.missing, expected - std::min(expected, decoded_));
    }
    /* A demuxer that stops early may take what it has read for the whole length. */
    if (container.stopsEarly && loss.missing * 20 < decoded_)
        loss.missing = 0;
    if (loss.missing == 0 && loss.corrupt == 0 && !container.cut && !container.stopsEarly)
        return std::nullopt;
    loss.late =
        late_ && !(loss.corrupt > 0 || container.cut || container.damaged || container.stopsEarly);
    return loss;
}

/* A parser may have dropped them, and a decoder may show some, as with periodic intra refresh. */
std::string FrameCounter::describeMissingStart(const ContainerState &container) const
{
    const uint64_t shownEarlier = std::ranges::count_if(
        decodedTimes_, [&](Time time) { return !firstKeyframe_ || time < *firstKeyframe_; });
    const uint64_t count =
        std::max(codedBeforeKeyframe_ - std::min(codedBeforeKeyframe_, shownEarlier),
                 std::min(container.framesBeforeKeyframe,
                          container.frames - std::min(container.frames, decoded_)));
    if (count == 0 || skips_)
        return "";
    return fmt::format("begins between keyframes, so about {} of its first frames cannot be "
                       "decoded. To have them, cut the video at an earlier place.",
                       count);
}

/* A second field, or a frame that is only a reference, is close in time to one that is shown. */
uint64_t FrameCounter::countUndecoded(const std::vector<Time> &shown, Time period) const
{
    const Time reach = period * 3 / 4;
    const uint64_t unmatched = std::ranges::count_if(codedTimes_, [&](Time time) {
        const auto near = std::ranges::lower_bound(shown, time - reach);
        return near == shown.end() || *near > time + reach;
    });
    /* A decoder may give frames other times than they came with. */
    const uint64_t given =
        shown.end() - std::ranges::lower_bound(shown, firstKeyframe_.value_or(Time()) - reach);
    return std::min(unmatched, codedTimes_.size() - std::min<uint64_t>(given, codedTimes_.size()));
}

} // namespace nnpipe

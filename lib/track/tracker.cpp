#include "track/tracker.h"

#include <algorithm>
#include <tuple>

namespace nnpipe {

namespace {

/* Each track competes only for its best observations, which keeps a dense crowd from being cubic.
 */
constexpr size_t kMostGated = 12;
/* The gain by which a weak observation must beat a strong one to keep a track from taking it. */
constexpr double kWeakMargin = 4;
/* Bounds the memory, however long tracks are told to wait. */
constexpr size_t kMostWaiting = 4096;
/* The overlap from which two boxes of different classes are one object reported twice. */
constexpr float kDuplicateOverlap = 0.7F;
/* The overlap from which a box is the same piece of background as in the last update. */
constexpr float kClutterOverlap = 0.6F;
/* The overlap that even a bad box has with its object. */
constexpr float kBadBoxOverlap = 0.3F;

} // namespace

Tracker::Tracker(Time memory) : memory_(memory) {}

std::vector<TrackMatch> Tracker::update(std::span<const Observation> observations, Time time,
                                        Size frame)
{
    if (!start_)
        start_ = now_ = time;
    else if (time > now_)
        advance(time, frame);

    learnThreshold(observations);
    enter(observations);
    gated_.clear();
    fallbacks_.assign(tracks_.size(), 0);
    continued_.assign(tracks_.size(), false);
    for (size_t track = 0; track < tracks_.size(); track++)
        gate(static_cast<int>(track), observations);
    associate(observations, true);
    associate(observations, false);

    /* In the caller's order, so that keys and ids follow it. */
    std::vector<TrackMatch> matches(observations.size());
    for (size_t i = 0; i < observations.size(); i++) {
        if (entryOfObservation_[i] == Assignment::kNone)
            continue;
        Entry &entry = entries_[entryOfObservation_[i]];
        if (entry.track == Assignment::kNone) {
            if (!observations[i].strong)
                continue;
            entry.track = static_cast<int>(tracks_.size());
            tracks_.emplace_back(++lastKey_, observations[i], marginOf(observations[i]), now_,
                                 noiseModel_);
        }
        Track &track = tracks_[entry.track];
        if (!track.confirmed()) {
            track.setDuplicate(isDuplicate(entry, observations));
            if (now_ == start_ || track.shouldConfirm())
                track.confirm(++lastId_);
        }
        matches[i] = track.match();
        if (!observations[i].strong && !track.credible())
            matches[i].id = 0;
    }
    noteClutter(observations);
    return matches;
}

void Tracker::noteClutter(std::span<const Observation> observations)
{
    /* A new box on a track that was missed may be a bad box of that track's object. */
    std::vector<bool> excused(observations.size());
    for (const Track &track : tracks_) {
        if (!track.confirmed() || track.lastSeen() == now_)
            continue;
        const Box &expected = track.expectedBox();
        for (const size_t index :
             entryIndex_.within(expected.grown(0, 1.2F * expected.height()), expected)) {
            const Entry &entry = entries_[index];
            if (!entry.clutter &&
                expected.iou(observations[entry.observation].box) >= kBadBoxOverlap)
                excused[entry.observation] = true;
        }
    }
    clutter_.clear();
    std::vector<Box> boxes;
    for (const Entry &entry : entries_) {
        if (entry.track == Assignment::kNone && !excused[entry.observation])
            boxes.push_back(clutter_.emplace_back(observations[entry.observation]).box);
    }
    clutterIndex_ = BoxIndex(boxes);
}

void Tracker::advance(Time time, Size frame)
{
    const auto waiting = [last = now_](const Track &track) { return track.lastSeen() < last; };
    now_ = time;
    for (Track &track : tracks_)
        track.advance(time, frame);
    std::erase_if(tracks_, [&](const Track &track) { return track.expired(memory_); });

    /* The oldest go first. */
    size_t count = std::ranges::count_if(tracks_, waiting);
    if (count > kMostWaiting)
        std::erase_if(tracks_,
                      [&](const Track &track) { return waiting(track) && count-- > kMostWaiting; });
}

void Tracker::learnThreshold(std::span<const Observation> observations)
{
    for (const Observation &observation : observations) {
        if (!observation.strong && observation.score > threshold_ && observation.score < 1)
            threshold_ = observation.score;
    }
    for (const Observation &observation : observations) {
        if (observation.strong && observation.score < threshold_)
            threshold_ = observation.score;
    }
}

void Tracker::enter(std::span<const Observation> observations)
{
    entries_.clear();
    entryOfObservation_.assign(observations.size(), Assignment::kNone);
    std::vector<Box> boxes;
    for (size_t i = 0; i < observations.size(); i++) {
        if (!Measurement::possible(observations[i].box))
            continue;
        entryOfObservation_[i] = static_cast<int>(entries_.size());
        entries_.push_back({Measurement::of(observations[i].box), static_cast<int>(i),
                            Assignment::kNone,
                            !observations[i].strong && isClutter(observations[i])});
        boxes.push_back(observations[i].box);
    }
    entryIndex_ = BoxIndex(boxes);
}

void Tracker::gate(int track, std::span<const Observation> observations)
{
    const size_t first = gated_.size();
    const Track &own = tracks_[track];
    for (const size_t index : entryIndex_.within(own.reach(), own.likeliestBox(), track)) {
        const Entry &entry = entries_[index];
        const Observation &observation = observations[entry.observation];
        /* A track would otherwise stay on a bollard that its object has passed. */
        if (entry.clutter)
            continue;
        const double logLikelihoodRatio =
            own.logLikelihoodRatio(observation, entry.measured, noiseModel_);
        if (!(logLikelihoodRatio > 0))
            continue;
        gated_.push_back({track, entry.observation, logLikelihoodRatio});
        if (!observation.strong)
            fallbacks_[track] = std::max(fallbacks_[track], logLikelihoodRatio);
    }

    const std::span<Pairing> gates = std::span(gated_).subspan(first);
    if (gates.size() <= kMostGated)
        return;
    /* Ties go by place in the list, so that a stack of equal boxes does not want the same few. */
    std::ranges::partial_sort(gates, gates.begin() + kMostGated, {}, [](const Pairing &pairing) {
        return std::tuple(-pairing.gain, std::abs(pairing.column - pairing.row), pairing.column);
    });
    gated_.resize(first + kMostGated);
}

void Tracker::associate(std::span<const Observation> observations, bool strong)
{
    pairings_.clear();
    for (const Pairing &gate : gated_) {
        /* A track does not reach for a strong observation when a weak one suits it far better. */
        if (observations[gate.column].strong == strong && !continued_[gate.row] &&
            (!strong || gate.gain + kWeakMargin > fallbacks_[gate.row]))
            pairings_.push_back({gate.row, gate.column, gate.gain + tracks_[gate.row].ageBonus()});
    }
    for (const int chosen : assignment_.solve(pairings_, static_cast<int>(tracks_.size()),
                                              static_cast<int>(observations.size()))) {
        if (chosen == Assignment::kNone)
            continue;
        const Pairing &pairing = pairings_[chosen];
        continued_[pairing.row] = true;
        entries_[entryOfObservation_[pairing.column]].track = pairing.row;
        tracks_[pairing.row].take(observations[pairing.column], pairing.gain,
                                  marginOf(observations[pairing.column]), noiseModel_);
    }
}

double Tracker::marginOf(const Observation &observation) const
{
    return observation.score > threshold_
               ? std::min(1.0, (observation.score - threshold_) / (1 - threshold_))
               : 0;
}

/* The class matters, since a car often has a weak box as a truck too, which no track takes. */
bool Tracker::isClutter(const Observation &observation)
{
    const Box &box = observation.box;
    return std::ranges::any_of(clutterIndex_.within(box, box), [&](size_t index) {
        const Observation &one = clutter_[index];
        return one.classId == observation.classId && one.box.iou(box) >= kClutterOverlap;
    });
}

/* Suppression by class lets a vehicle through both as a car and as a truck. */
bool Tracker::isDuplicate(const Entry &entry, std::span<const Observation> observations)
{
    const Observation &own = observations[entry.observation];
    return std::ranges::any_of(entryIndex_.within(own.box, own.box), [&](size_t index) {
        const Entry &other = entries_[index];
        const Observation &observation = observations[other.observation];
        return observation.classId != own.classId && other.track != Assignment::kNone &&
               tracks_[other.track].confirmed() && observation.box.iou(own.box) > kDuplicateOverlap;
    });
}

const Track *Tracker::find(uint64_t key) const
{
    const auto found = std::ranges::lower_bound(
        tracks_, key, {}, [](const Track &track) { return track.match().key; });
    return found != tracks_.end() && found->match().key == key ? &*found : nullptr;
}

Box Tracker::predict(uint64_t key, const Box &seen, Time time) const
{
    const Track *track = find(key);
    return track ? track->predict(seen, time) : seen;
}

void Tracker::forget()
{
    tracks_.clear();
    clutter_.clear();
    clutterIndex_ = {};
    threshold_ = 0;
    start_.reset();
    noiseModel_ = {};
}

void Tracker::reset()
{
    forget();
    lastId_ = 0;
}

} // namespace nnpipe

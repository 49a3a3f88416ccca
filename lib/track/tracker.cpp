#include "track/tracker.h"

#include <algorithm>
#include <tuple>

namespace nnpipe {

namespace {

/* Each track competes only for its best sightings, which keeps a dense crowd from being cubic. */
constexpr size_t kMostOffers = 12;
/* The gain by which a weak sighting must beat a strong one to keep a track from taking it. */
constexpr double kWeakMargin = 4;
/* Bounds the memory, however long tracks are told to wait. */
constexpr size_t kMostWaiting = 4096;
/* The overlap from which two boxes of different classes are one object reported twice. */
constexpr float kEchoOverlap = 0.7F;
/* The overlap from which a box is the same piece of background as in the last update. */
constexpr float kClutterOverlap = 0.6F;
/* The overlap that even a bad box has with its object. */
constexpr float kBadBoxOverlap = 0.3F;

} // namespace

Tracker::Tracker(Time memory) : memory_(memory) {}

std::vector<TrackMatch> Tracker::update(std::span<const Sighting> sightings, Time time, Size frame)
{
    if (!start_)
        start_ = now_ = time;
    else if (time > now_)
        advance(time, frame);

    learnThreshold(sightings);
    enter(sightings);
    offers_.clear();
    fallbacks_.assign(tracks_.size(), 0);
    continued_.assign(tracks_.size(), false);
    for (size_t track = 0; track < tracks_.size(); track++)
        offer(static_cast<int>(track), sightings);
    associate(sightings, true);
    associate(sightings, false);

    /* In the caller's order, so that keys and ids follow it. */
    std::vector<TrackMatch> matches(sightings.size());
    for (size_t i = 0; i < sightings.size(); i++) {
        if (entryOfSighting_[i] == Assignment::kNone)
            continue;
        Entry &entry = entries_[entryOfSighting_[i]];
        if (entry.track == Assignment::kNone) {
            if (!sightings[i].strong)
                continue;
            entry.track = static_cast<int>(tracks_.size());
            tracks_.emplace_back(++lastKey_, sightings[i], marginOf(sightings[i]), now_, jitter_);
        }
        Track &track = tracks_[entry.track];
        if (!track.confirmed()) {
            track.setEcho(echoes(entry, sightings));
            if (now_ == start_ || track.deservesId())
                track.confirm(++lastId_);
        }
        matches[i] = track.match();
        if (!sightings[i].strong && !track.credible())
            matches[i].id = 0;
    }
    noteClutter(sightings);
    return matches;
}

void Tracker::noteClutter(std::span<const Sighting> sightings)
{
    /* A new box on a track that was missed may be a bad box of that track's object. */
    std::vector<bool> excused(sightings.size());
    for (const Track &track : tracks_) {
        if (!track.confirmed() || track.lastSeen() == now_)
            continue;
        for (const Entry &entry : entriesAcross(track.expectedBox())) {
            if (!entry.clutter &&
                track.expectedBox().overlap(sightings[entry.sighting].box) >= kBadBoxOverlap)
                excused[entry.sighting] = true;
        }
    }
    clutter_.clear();
    for (const Entry &entry : entries_) {
        if (entry.track == Assignment::kNone && !excused[entry.sighting])
            clutter_.push_back(sightings[entry.sighting]);
    }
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

void Tracker::learnThreshold(std::span<const Sighting> sightings)
{
    for (const Sighting &sighting : sightings) {
        if (!sighting.strong && sighting.score > threshold_ && sighting.score < 1)
            threshold_ = sighting.score;
    }
    for (const Sighting &sighting : sightings) {
        if (sighting.strong && sighting.score < threshold_)
            threshold_ = sighting.score;
    }
}

void Tracker::enter(std::span<const Sighting> sightings)
{
    entries_.clear();
    for (size_t i = 0; i < sightings.size(); i++)
        if (Measurement::possible(sightings[i].box))
            entries_.push_back({Measurement::of(sightings[i].box), static_cast<int>(i),
                                Assignment::kNone,
                                !sightings[i].strong && isClutter(sightings[i])});
    std::ranges::sort(entries_, {}, [](const Entry &entry) {
        return std::pair(entry.measured.centre[0], entry.sighting);
    });
    entryOfSighting_.assign(sightings.size(), Assignment::kNone);
    for (size_t i = 0; i < entries_.size(); i++)
        entryOfSighting_[entries_[i].sighting] = static_cast<int>(i);
}

/* Those whose centres lie between the box's left and right edges. */
std::span<const Tracker::Entry> Tracker::entriesAcross(const Box &box) const
{
    const auto x = [](const Entry &entry) { return entry.measured.centre[0]; };
    const auto first = std::ranges::lower_bound(entries_, box.x1, {}, x);
    return {first, std::ranges::upper_bound(first, entries_.end(), box.x2, {}, x)};
}

void Tracker::offer(int track, std::span<const Sighting> sightings)
{
    const size_t first = offers_.size();
    const Box reach = tracks_[track].reach();
    for (const Entry &entry : entriesAcross(reach)) {
        if (entry.measured.centre[1] < reach.y1 || entry.measured.centre[1] > reach.y2)
            continue;
        const Sighting &sighting = sightings[entry.sighting];
        /* A track would otherwise stay on a bollard that its object has passed. */
        if (entry.clutter)
            continue;
        const double gain = tracks_[track].gain(sighting, entry.measured, jitter_);
        if (!(gain > 0))
            continue;
        offers_.push_back({track, entry.sighting, gain});
        if (!sighting.strong)
            fallbacks_[track] = std::max(fallbacks_[track], gain);
    }

    const std::span<Pairing> own = std::span(offers_).subspan(first);
    if (own.size() <= kMostOffers)
        return;
    /* Ties go by place in the list, so that a stack of equal boxes does not want the same few. */
    std::ranges::partial_sort(own, own.begin() + kMostOffers, {}, [](const Pairing &pairing) {
        return std::tuple(-pairing.gain, std::abs(pairing.column - pairing.row), pairing.column);
    });
    offers_.resize(first + kMostOffers);
}

void Tracker::associate(std::span<const Sighting> sightings, bool strong)
{
    pairings_.clear();
    for (const Pairing &offer : offers_) {
        /* A track does not reach for a strong sighting when a weak one suits it far better. */
        if (sightings[offer.column].strong == strong && !continued_[offer.row] &&
            (!strong || offer.gain + kWeakMargin > fallbacks_[offer.row]))
            pairings_.push_back(
                {offer.row, offer.column, offer.gain + tracks_[offer.row].seniority()});
    }
    for (const int chosen : assignment_.solve(pairings_, static_cast<int>(tracks_.size()),
                                              static_cast<int>(sightings.size()))) {
        if (chosen == Assignment::kNone)
            continue;
        const Pairing &pairing = pairings_[chosen];
        continued_[pairing.row] = true;
        entries_[entryOfSighting_[pairing.column]].track = pairing.row;
        tracks_[pairing.row].take(sightings[pairing.column], pairing.gain,
                                  marginOf(sightings[pairing.column]), jitter_);
    }
}

double Tracker::marginOf(const Sighting &sighting) const
{
    return sighting.score > threshold_
               ? std::min(1.0, (sighting.score - threshold_) / (1 - threshold_))
               : 0;
}

/* The class matters, since a car often has a weak box as a truck too, which no track takes. */
bool Tracker::isClutter(const Sighting &sighting) const
{
    const Box &box = sighting.box;
    const auto x = [](const Sighting &one) { return one.box.centre().x; };
    const auto first = std::ranges::lower_bound(clutter_, box.x1, {}, x);
    return std::any_of(first, std::ranges::upper_bound(first, clutter_.end(), box.x2, {}, x),
                       [&](const Sighting &one) {
                           return one.classId == sighting.classId &&
                                  one.box.overlap(box) >= kClutterOverlap;
                       });
}

/* Suppression by class lets a vehicle through both as a car and as a truck. */
bool Tracker::echoes(const Entry &entry, std::span<const Sighting> sightings) const
{
    const Sighting &own = sightings[entry.sighting];
    return std::ranges::any_of(entriesAcross(own.box), [&](const Entry &other) {
        const Sighting &sighting = sightings[other.sighting];
        return sighting.classId != own.classId && other.track != Assignment::kNone &&
               tracks_[other.track].confirmed() && sighting.box.overlap(own.box) > kEchoOverlap;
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
    threshold_ = 0;
    start_.reset();
    jitter_ = {};
}

void Tracker::reset()
{
    forget();
    lastId_ = 0;
}

} // namespace nnpipe

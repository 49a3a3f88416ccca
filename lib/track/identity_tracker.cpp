#include "track/identity_tracker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "track/overlaps.h"

namespace nnpipe {

namespace {

using namespace std::chrono_literals;

/*
 * Costs are natural logarithms of odds. The values were searched for on scenes like those of
 * tests/benchmarks/appearance.py, so run that after a change.
 */
constexpr double kChangeOverCost = 6;
/* More, for each length of the object that lies between the two. */
constexpr double kCostOfJump = 3;
/* More, to take the id of a lost object, since the track's own would then have vanished. */
constexpr double kCostOfVanishing = 3;
constexpr double kStrangerCost = 18;
constexpr double kFindAgainCost = 0.6;
constexpr double kCostAtReach = 3;
/* For each second. */
constexpr double kCostOfAbsence = 0.2;
constexpr double kChangeIdCost = 4;
constexpr double kRuledOut = 24;

constexpr float kLeastVisibilityToKeep = 0.75F;
/* A new track waits so long for a late vector, if that could give it an old id. */
constexpr auto kLongestWaitForVector = 500ms;
constexpr auto kShortestGap = 250ms;
/* In seconds. An object that is hidden for longer has stood still behind something. */
constexpr double kLongestHiddenWalk = 3;
constexpr size_t kMostForScene = 40;
constexpr size_t kMostIdentities = 4096;

double secondsOf(IdentityTracker::Time time)
{
    return std::chrono::duration<double>(time).count();
}

double distanceBetween(const Box &a, const Box &b)
{
    return std::hypot(a.centre().x - b.centre().x, a.centre().y - b.centre().y);
}

float lengthOf(const Box &box)
{
    return std::max({box.width(), box.height(), 1.0F});
}

void allow(std::map<uint64_t, double> &odds, uint64_t id, double least)
{
    double &own = odds.try_emplace(id, least).first->second;
    own = std::max(own, least);
}

/* An id that another track holds may lead for long, and must not run away meanwhile. */
void setAgainst(std::map<uint64_t, double> &odds, uint64_t id)
{
    constexpr double kMostLead = 14;
    const double own = odds[id];
    for (auto &[other, value] : odds)
        value = std::min(value - own, kMostLead);
}

} // namespace

std::vector<uint64_t> IdentityTracker::update(std::span<const Sighting> sightings, Time now,
                                              Size frame, const Memory &memory)
{
    lastFrame_ = std::exchange(now_, now);
    frame_ = frame;
    expire(memory);
    for (const Sighting &sighting : sightings)
        follow(sighting);
    noteContacts(sightings);
    for (const Sighting &sighting : sightings) {
        Tracklet &tracklet = tracklets_.at(sighting.key);
        /* One from before it was hidden says nothing of what has come back. */
        if (sighting.vector.empty() || sighting.vectorTime < tracklet.appeared ||
            std::exchange(tracklet.serial, sighting.serial) == sighting.serial)
            continue;
        /* Whoever stays all day must not become the scene's mean. */
        if (sighting.visibility >= kLeastVisibilityToKeep &&
            tracklet.samplesForScene++ < kMostForScene)
            scene_.add(sighting.vector, sightings.size());
        weigh(tracklet, sighting);
    }
    assign(sightings);

    std::vector<uint64_t> ids;
    for (const Sighting &sighting : sightings) {
        Tracklet &tracklet = tracklets_.at(sighting.key);
        if (!ids.emplace_back(sighting.confirmed ? tracklet.id : kStranger))
            continue;
        settle(tracklet);
        place(identities_.at(tracklet.id), sighting);
    }
    return ids;
}

void IdentityTracker::follow(const Sighting &sighting)
{
    const auto [entry, isNew] = tracklets_.try_emplace(sighting.key);
    Tracklet &tracklet = entry->second;
    const bool wasHidden = tracklet.seen < lastFrame_ && now_ - tracklet.seen > kShortestGap;
    tracklet.seen = now_;
    tracklet.box = sighting.box;
    tracklet.classId = sighting.classId;
    std::erase_if(tracklet.odds, [&](const auto &one) {
        return one.first != kStranger && !identities_.contains(one.first);
    });
    if (!identities_.contains(tracklet.id))
        tracklet.id = kStranger;
    if (!isNew && !wasHidden)
        return;
    tracklet.appeared = now_;
    tracklet.sampled.reset();
    tracklet.pending.clear();
    tracklet.founded = kStranger;
    allow(tracklet.odds, kStranger, isNew ? 0 : -kStrangerCost);
    considerLost(tracklet, isNew ? kFindAgainCost : kChangeOverCost + kCostOfVanishing,
                 isNew && isAtEdge(sighting.box, 0));
}

/* The track may be any lost object that could have got there. */
void IdentityTracker::considerLost(Tracklet &tracklet, double cost, bool hasEntered) const
{
    for (const auto &[id, identity] : identities_) {
        if (identity.seen >= lastFrame_ || identity.classId != tracklet.classId ||
            identity.appearance.size() == 0)
            continue;
        const double absence = secondsOf(now_ - identity.seen);
        const double away =
            hasEntered && !identity.atEdge ? 0 : std::min(absence, kLongestHiddenWalk);
        const double length = lengthOf(identity.box);
        const double way = distanceBetween(identity.box, tracklet.box) /
                           (length + away * std::max(length, 1.5 * identity.speed));
        const double growth = std::abs(std::log(lengthOf(tracklet.box) / length));
        if (way <= 1 && growth <= 0.5 + away / 4)
            allow(tracklet.odds, id, -cost - kCostAtReach * way * way - kCostOfAbsence * absence);
    }
}

/* Lost objects count too, since they may be hidden behind another. */
void IdentityTracker::noteContacts(std::span<const Sighting> sightings)
{
    /* In lengths of the object. A motion track can jump that far when its own object is hidden. */
    constexpr float kNear = 0.8F;
    constexpr auto kLongestHiding = 2500ms;
    std::vector<Box> boxes;
    std::vector<uint64_t> ids;
    for (const Sighting &sighting : sightings)
        boxes.push_back(sighting.box.grown(kNear * lengthOf(sighting.box), 0));
    for (const auto &[id, identity] : identities_) {
        if (now_ - identity.seen > kLongestHiding)
            continue;
        boxes.push_back(identity.box);
        ids.push_back(id);
    }
    for (const auto &[one, other] : overlappingPairs(boxes)) {
        const auto [sighting, known] = std::minmax(one, other);
        if (sighting >= sightings.size() || known < sightings.size())
            continue;
        Tracklet &tracklet = tracklets_.at(sightings[sighting].key);
        const uint64_t id = ids[known - sightings.size()];
        if (id == tracklet.id || identities_.at(id).classId != tracklet.classId)
            continue;
        const double way = distanceBetween(tracklet.box, boxes[known]) / lengthOf(tracklet.box);
        const bool isLost = tracklet.id && identities_.at(id).seen < lastFrame_;
        allow(tracklet.odds, id,
              -kChangeOverCost - kCostOfJump * way - (isLost ? kCostOfVanishing : 0));
        allow(tracklet.odds, kStranger, -kStrangerCost);
        if (tracklet.id && now_ - tracklet.appeared > 1s)
            tracklet.founded = kStranger;
    }
}

void IdentityTracker::weigh(Tracklet &tracklet, const Sighting &sighting)
{
    constexpr double kSampleWeight = 1.2;
    /* A vector that follows another sooner than this says less that is new. */
    constexpr auto kFullWeightPause = 300ms;
    /* A track's vectors are much alike, so a slight lead must not add up without end. */
    constexpr double kLeadToCount = 2;
    const std::optional<Time> before = std::exchange(tracklet.sampled, sighting.vectorTime);
    const double novelty =
        before ? secondsOf(sighting.vectorTime - *before) / secondsOf(kFullWeightPause) : 1;
    const double weight =
        kSampleWeight * std::min(novelty, 1.0) * sighting.visibility * sighting.visibility;
    for (auto &[id, odds] : tracklet.odds) {
        /* A new identity has too few vectors to stand against a neighbour that looks alike. */
        const Identity *known = id == kStranger ? nullptr : &identities_.at(id);
        const bool counts = known && known->appearance.size() > 0 && tracklet.odds.size() > 1 &&
                            id != tracklet.founded &&
                            (!tracklet.founded || known->seen < lastFrame_);
        if (counts)
            odds += weight * model_.logLikelihoodRatio(
                                 known->appearance.similarityTo(sighting.vector, scene_));
        if (id != tracklet.id && tracklet.id != tracklet.founded)
            odds -= weight * kLeadToCount;
    }
    setAgainst(tracklet.odds, tracklet.id);
    std::erase_if(tracklet.odds, [&](const auto &one) {
        return one.second < -kRuledOut && one.first != tracklet.id;
    });
    if (sighting.visibility >= kLeastVisibilityToKeep)
        tracklet.pending.emplace_back(sighting.vector.begin(), sighting.vector.end());
}

/* No two tracks get one id. */
void IdentityTracker::assign(std::span<const Sighting> sightings)
{
    std::vector<Pairing> pairings;
    std::map<uint64_t, int> columns;
    std::vector<uint64_t> ids;
    for (int row = 0; row < std::ssize(sightings); row++) {
        const Tracklet &tracklet = tracklets_.at(sightings[row].key);
        const auto stranger = tracklet.odds.find(kStranger);
        const double ofStranger =
            stranger == tracklet.odds.end() ? -2 * kRuledOut : stranger->second;
        for (const auto &[id, odds] : tracklet.odds) {
            const double gain = odds - ofStranger + (id == tracklet.id ? kChangeIdCost : 0);
            if (id == kStranger || gain <= 0 || !sightings[row].confirmed)
                continue;
            const auto [column, isNew] = columns.try_emplace(id, ids.size());
            if (isNew)
                ids.push_back(id);
            pairings.push_back({row, column->second, gain});
        }
    }

    const std::span<const int> chosen = assignment_.solve(
        pairings, static_cast<int>(sightings.size()), static_cast<int>(ids.size()));
    for (size_t row = 0; row < sightings.size(); row++) {
        if (!sightings[row].confirmed)
            continue;
        Tracklet &tracklet = tracklets_.at(sightings[row].key);
        const bool isStranger = chosen[row] == Assignment::kNone;
        const uint64_t id = isStranger ? kStranger : ids[pairings[chosen[row]].column];
        if (const uint64_t before = std::exchange(tracklet.id, id); before && before != id)
            tracklet.pending.clear();
        const bool waits = !tracklet.sampled && tracklet.odds.size() > 1 &&
                           now_ - tracklet.appeared < kLongestWaitForVector;
        if (isStranger && !waits)
            found(tracklet);
        setAgainst(tracklet.odds, tracklet.id);
        /* What it was taken for at first has never been an object of its own. */
        if (const auto own = identities_.find(tracklet.founded);
            own != identities_.end() && own->first != tracklet.id)
            own->second.appearance = {};
    }
}

void IdentityTracker::found(Tracklet &tracklet)
{
    tracklet.founded = tracklet.id = ++lastId_;
    identities_[tracklet.id] = {.box = tracklet.box, .seen = now_};
    tracklet.odds[tracklet.id] = tracklet.odds[kStranger];
    tracklet.odds.erase(kStranger);
}

/* A vector of the wrong object would make a wrong id last, so each waits for a few more. */
void IdentityTracker::settle(Tracklet &tracklet)
{
    constexpr size_t kLeastPending = 3;
    constexpr size_t kMostPending = 10;
    constexpr size_t kFirstExamples = 3;
    constexpr double kSureLead = 1;
    Appearance &appearance = identities_.at(tracklet.id).appearance;
    const bool isOwn = tracklet.id == tracklet.founded;
    const bool isSure = std::ranges::all_of(tracklet.odds, [&](const auto &other) {
        return other.first == tracklet.id || other.second < -kSureLead;
    });
    size_t waiting = isSure || isOwn ? kLeastPending : kMostPending;
    if (isOwn && appearance.size() < kFirstExamples)
        waiting = 0;
    for (; tracklet.pending.size() > waiting; tracklet.pending.pop_front()) {
        if (isSure)
            learnFrom(tracklet.pending.front(), tracklet.id);
        appearance.add(tracklet.pending.front());
    }
}

/* Objects that are seen at the same time are different ones. A few are enough to learn from. */
void IdentityTracker::learnFrom(std::span<const float> vector, uint64_t id)
{
    /* The picture of a post that is taken for a person never changes, and so teaches nothing. */
    constexpr float kUnchanged = 0.96F;
    const Appearance &own = identities_.at(id).appearance;
    const float similarity = own.size() < 2 ? 1 : own.similarityTo(vector, scene_);
    if (similarity > kUnchanged)
        return;
    model_.learn(similarity, true);
    int others = 4;
    for (auto other = identities_.rbegin(); other != identities_.rend() && others > 0; ++other) {
        const Identity &identity = other->second;
        if (other->first == id || identity.appearance.size() < 2 || identity.seen < lastFrame_)
            continue;
        model_.learn(identity.appearance.similarityTo(vector, scene_), false);
        others--;
    }
}

bool IdentityTracker::isAtEdge(const Box &box, float margin) const
{
    const Box near = box.grown(box.width() / 4 + margin, box.height() / 10);
    return near.intersected(Box::of(frame_)) != near;
}

void IdentityTracker::place(Identity &identity, const Sighting &sighting) const
{
    /* One that would reach the edge of the frame in so many seconds may leave unseen. */
    constexpr double kTimeToEdge = 0.5;
    const Box &box = sighting.box;
    if (const double passed = secondsOf(now_ - identity.seen); passed > 0)
        identity.speed +=
            std::min(1.0, passed) * (distanceBetween(identity.box, box) / passed - identity.speed);
    identity.atEdge = isAtEdge(box, static_cast<float>(kTimeToEdge * identity.speed));
    identity.box = box;
    identity.classId = sighting.classId;
    identity.seen = now_;
}

void IdentityTracker::expire(const Memory &memory)
{
    /* However slow the frames are, a track outlives a few that miss it. */
    const Time ofTracks = std::max(memory.ofTracks, 4 * (now_ - lastFrame_)) + kShortestGap;
    std::erase_if(tracklets_,
                  [&](const auto &entry) { return now_ - entry.second.seen > ofTracks; });

    size_t count = identities_.size();
    std::erase_if(identities_, [&](const auto &entry) {
        const Identity &identity = entry.second;
        const Time away = now_ - identity.seen;
        const Time limit = identity.atEdge ? memory.afterLeaving : memory.inside;
        const bool gone = away > ofTracks && (away > limit || identity.appearance.size() == 0 ||
                                              count > kMostIdentities);
        count -= gone ? 1 : 0;
        return gone;
    });
}

void IdentityTracker::forget()
{
    tracklets_.clear();
    identities_.clear();
}

} // namespace nnpipe

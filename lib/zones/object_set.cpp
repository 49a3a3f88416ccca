#include "zones/object_set.h"

#include <unordered_set>
#include <utility>

#include "track/box_index.h"
#include "track/measurement_noise.h"
#include "zones/polygon.h"
#include "zones/reidentification.h"

namespace nnpipe {

namespace {

using namespace std::chrono_literals;

/* The tracker waits for so many inferences, however long they take. */
constexpr int kMissesForgiven = 2;
/* It gives up an unconfirmed track sooner than this. */
constexpr StreamTime kUnconfirmedWait = 400ms;

struct Candidate {
    Likeness likeness;
    uint64_t newcomer;
    uint64_t lost;
};

template <typename Function>
void forEachDetection(const FrameResults &results, Function &&function)
{
    const auto visit = [&](const std::vector<Detection> &detections) {
        for (const Detection &detection : detections) {
            if (Measurement::possible(detection.box) &&
                Measurement::possible(detection.observedBox.value_or(detection.box)))
                function(detection);
        }
    };
    if (results.detections)
        visit(*results.detections);
    visit(results.overLimit);
}

} // namespace

void ObjectSet::observe(const FrameResults &results, StreamTime time)
{
    interval_ = following_ ? time - inferredAt_ : StreamTime();
    for (auto &[number, object] : objects_) {
        if (object.misses++ == 0) {
            object.missedSince = time;
            object.rateWhenSeen = object.detectionRate;
        }
        object.hasReplacement = false;
        if (!following_)
            object.awaitedSince = time;
    }
    for (auto &[objectId, track] : tracks_)
        track.misses++;
    following_ = true;
    inferredAt_ = time;

    std::vector<TrackedBox> trackedBoxes = gather(results);
    const std::vector<size_t> leaders = groupDuplicates(trackedBoxes);
    const std::vector<uint64_t> newcomers = take(trackedBoxes, leaders);
    noteFaint(results.excluded);

    std::vector<CountedObject *> seen;
    for (auto &[number, object] : objects_) {
        if (!staysThoughFaint(object))
            object.noteInference(time, interval_);
        if (object.misses == 0)
            seen.push_back(&object);
    }
    assess(seen);
    reidentify(newcomers, results.frame);
}

/*
 * Gives each group's observation to its object, and returns the objects that were not yet
 * confirmed. The oldest track gives the box, and the best score gives the class.
 */
std::vector<uint64_t> ObjectSet::take(std::span<const TrackedBox> trackedBoxes,
                                      std::span<const size_t> leaders)
{
    const StreamTime time = inferredAt_;
    const std::vector<uint64_t> owners = assign(trackedBoxes, leaders);
    std::vector<const Detection *> best(trackedBoxes.size());
    std::vector<uint64_t> trackIds(trackedBoxes.size());
    std::unordered_set<uint64_t> ordersSeen;
    for (size_t i = 0; i < trackedBoxes.size(); i++) {
        const Detection &detection = *trackedBoxes[i].detection;
        const size_t leader = leaders[i];
        if (!best[leader] || detection.score > best[leader]->score)
            best[leader] = &detection;
        if (!trackIds[leader])
            trackIds[leader] = detection.trackId;
        TrackLink &track = tracks_[detection.objectId];
        if (const auto former = objects_.find(track.object);
            former != objects_.end() && track.object != owners[leader])
            former->second.superseded = true;
        track = {owners[leader], track.order, trackedBoxes[i].agreement, time, 0};
        ordersSeen.insert(track.order);
    }

    std::vector<uint64_t> newcomers;
    for (size_t i = 0; i < trackedBoxes.size(); i++) {
        if (leaders[i] != i)
            continue;
        CountedObject &object = objects_[owners[i]];
        if (!object.confirmed())
            newcomers.push_back(owners[i]);
        const Detection &detection = *trackedBoxes[i].detection;
        const bool isUnbroken =
            object.misses == 1 && object.alone && !ordersSeen.contains(object.trackOrder);
        noteReturn(object);
        object.moveTo(detection.observedBox.value_or(detection.box), time);
        /* An old track comes back if a new one was wrongly taken for it, or after a sharp turn. */
        const uint64_t order = tracks_[detection.objectId].order;
        object.resumed = std::exchange(object.trackOrder, order) > order && !isUnbroken &&
                         object.box.iou(object.expectedBox) <= 0;
        object.noteScore(scores_.marginOf(*best[i]));
        object.classes.add(best[i]->category, 1, best[i]->score);
        if (trackIds[i])
            object.trackId = trackIds[i];
    }
    return newcomers;
}

/* A box that is too weak to report is no observation, but shows that its object has not left. */
void ObjectSet::noteFaint(std::span<const Detection> unreported)
{
    for (const Detection &detection : unreported) {
        const auto track = tracks_.find(detection.objectId);
        if (track == tracks_.end())
            continue;
        CountedObject &object = objects_.at(track->second.object);
        if (object.misses == 0 || !object.confirmed() || object.superseded ||
            object.box.iou(detection.box) < kSamePlace)
            continue;
        object.faint = true;
        object.awaitedSince = track->second.lastSeen = inferredAt_;
    }
}

/* The oldest track is first. Of several boxes with one object id, the first is taken. */
std::vector<TrackedBox> ObjectSet::gather(const FrameResults &results)
{
    std::vector<std::pair<uint64_t, TrackedBox>> found;
    forEachDetection(results, [&](const Detection &detection) {
        TrackLink &track = tracks_[detection.objectId];
        if (track.order == 0) {
            track.order = ++lastTrack_;
            scores_.learn(detection);
        } else if (std::exchange(track.misses, 0) == 0) {
            return;
        }
        const auto object = objects_.find(track.object);
        found.emplace_back(track.order,
                           object == objects_.end()
                               ? TrackedBox{&detection}
                               : TrackedBox{&detection, track.object, object->second.confirmed(),
                                            track.agreement});
    });
    std::ranges::stable_sort(found, {}, [](const auto &one) { return one.first; });
    std::vector<TrackedBox> trackedBoxes;
    trackedBoxes.reserve(found.size());
    for (const auto &[order, trackedBox] : found)
        trackedBoxes.push_back(trackedBox);
    return trackedBoxes;
}

/* The object of each group's leader. When tracks part, the oldest keeps their object. */
std::vector<uint64_t> ObjectSet::assign(std::span<const TrackedBox> trackedBoxes,
                                        std::span<const size_t> leaders)
{
    std::vector<uint64_t> owners(trackedBoxes.size());
    std::unordered_set<uint64_t> taken;
    for (const bool confirmed : {true, false}) {
        for (size_t i = 0; i < trackedBoxes.size(); i++) {
            const TrackedBox &trackedBox = trackedBoxes[i];
            if (!owners[leaders[i]] && trackedBox.object && trackedBox.confirmed == confirmed &&
                taken.insert(trackedBox.object).second)
                owners[leaders[i]] = trackedBox.object;
        }
    }
    for (size_t i = 0; i < trackedBoxes.size(); i++) {
        if (leaders[i] == i && !owners[i])
            owners[i] = ++lastObject_;
    }
    return owners;
}

/* A newcomer may be a stray box, so as a rule it replaces a lost object only once confirmed. */
void ObjectSet::reidentify(std::span<const uint64_t> newcomers, Size frame)
{
    if (newcomers.empty())
        return;
    std::vector<uint64_t> lost;
    std::vector<Box> places;
    for (auto &[number, object] : objects_) {
        if (object.misses > 0 && object.confirmed()) {
            lost.push_back(number);
            places.push_back(object.misses == 1 && !object.restored
                                 ? object.box
                                 : object.predicted(inferredAt_).united(object.box));
        }
    }

    BoxIndex index(places);
    std::vector<Candidate> candidates;
    for (const uint64_t number : newcomers) {
        const CountedObject &newcomer = objects_.at(number);
        const Box spot = Box::around(std::array{newcomer.origin, newcomer.box.centre()});
        for (const size_t i :
             index.within(spot.grown(kFarthestReach * scaleOf(newcomer.box)), newcomer.box)) {
            if (const std::optional<Likeness> likeness =
                    likenessOf(newcomer, objects_.at(lost[i]), frame))
                candidates.push_back({*likeness, number, lost[i]});
        }
    }
    std::ranges::stable_sort(candidates, {},
                             [](const Candidate &one) { return one.likeness.distance; });

    std::unordered_set<uint64_t> paired;
    std::unordered_map<uint64_t, uint64_t> merged;
    for (const Candidate &candidate : candidates) {
        if (paired.contains(candidate.newcomer) || !paired.insert(candidate.lost).second)
            continue;
        paired.insert(candidate.newcomer);
        CountedObject &older = objects_.at(candidate.lost);
        const CountedObject &newcomer = objects_.at(candidate.newcomer);
        const Relation relation = candidate.likeness.relation;
        if (!newcomer.confirmed() && relation != Relation::Leapt) {
            older.hasReplacement = isCredible(newcomer);
        } else if (relation == Relation::Other) {
            older.ended = true;
        } else {
            noteReturn(older);
            if (relation == Relation::Returned)
                older.continueAs(newcomer);
            else
                older.continueUnbrokenAs(newcomer);
            objects_.erase(candidate.newcomer);
            merged[candidate.newcomer] = candidate.lost;
        }
    }
    for (auto &[objectId, track] : tracks_) {
        if (const auto entry = merged.find(track.object); entry != merged.end())
            track.object = entry->second;
    }
}

void ObjectSet::expire(StreamTime memory, const std::function<void(CountedObject &)> &lose)
{
    const auto isOver = [&](int misses, StreamTime since, StreamTime wait) {
        return misses > kMissesForgiven && inferredAt_ - since > wait;
    };
    for (auto entry = objects_.begin(); entry != objects_.end();) {
        CountedObject &object = entry->second;
        const bool gone = object.ended || isOver(object.misses, object.awaitedSince,
                                                 object.confirmed() ? memory : kUnconfirmedWait);
        if (gone && object.held && !object.superseded)
            misses_.learn(std::nullopt);
        if (gone)
            lose(object);
        entry = gone ? objects_.erase(entry) : std::next(entry);
    }
    std::erase_if(tracks_, [&](const auto &entry) {
        const TrackLink &track = entry.second;
        return !objects_.contains(track.object) || isOver(track.misses, track.lastSeen, memory);
    });
}

void ObjectSet::locate(const FrameResults &results, StreamTime now)
{
    for (auto &[number, object] : objects_)
        object.place.reset();

    /* The tracker has moved the boxes on to this frame, and dropped those that have left it. */
    std::unordered_map<uint64_t, uint64_t> placedBy;
    forEachDetection(results, [&](const Detection &detection) {
        const auto track = tracks_.find(detection.objectId);
        if (track == tracks_.end())
            return;
        const TrackLink &link = track->second;
        CountedObject &object = objects_.at(link.object);
        uint64_t &order = placedBy[link.object];
        if (object.misses == 0 && isCredible(object) && (order == 0 || link.order < order)) {
            object.place = detection.box;
            order = link.order;
        }
    });

    for (auto &[number, object] : objects_) {
        if (staysThoughFaint(object))
            object.place = object.box;
        if (object.misses == 0 || object.place ||
            !misses_.holds(object, inferredAt_, results.frame))
            continue;
        object.held = true;
        if (object.isAtRest() || misses_.isUsual(inferredAt_ - object.lastSeen))
            object.place = object.predicted(now);
    }
}

void ObjectSet::noteReturn(CountedObject &object)
{
    if (std::exchange(object.held, false))
        misses_.learn(inferredAt_ - object.lastSeen);
}

void ObjectSet::interrupt()
{
    tracks_.clear();
    following_ = false;
    std::erase_if(objects_, [](const auto &entry) { return !entry.second.confirmed(); });
    for (auto &[number, object] : objects_) {
        object.interrupted = true;
        object.held = object.faint = object.restored = false;
        object.misses = 0;
        object.velocity = {};
    }
}

} // namespace nnpipe

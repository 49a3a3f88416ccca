#include "privacy/privacy_mask.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "privacy/blur.h"

namespace nnpipe {

namespace {

using Effect = BoxMemory::Effect;

/* On each side, as a share of the box. Hair and hands stick out of it. */
constexpr float kMargin = 0.1F;
/* For each detector. That is one for each frame that its model can hold, and the one in use. */
constexpr size_t kMostReferences = 20;
/* For so long after a frame was not inferred, there are too few results to bridge a miss. */
constexpr std::chrono::seconds kSparseTime(1);

Box withMargin(const Box &box)
{
    return box.grown(kMargin * box.width(), kMargin * box.height());
}

Rect pixelsOf(const Box &box, const Rect &bounds)
{
    const Box inside = box.intersected(Box::of(bounds));
    if (inside.empty())
        return {};
    const auto left = static_cast<int>(inside.x1);
    const auto top = static_cast<int>(inside.y1);
    return {left, top, static_cast<int>(std::ceil(inside.x2)) - left,
            static_cast<int>(std::ceil(inside.y2)) - top};
}

/* What the holes leave of the box. Crops are whole pixels, so a rest thinner than one is none. */
std::vector<Box> subtract(const Box &box, const std::vector<Box> &holes)
{
    std::vector<Box> pieces = {box};
    for (const Box &hole : holes) {
        for (const Box &piece : std::exchange(pieces, {})) {
            const Box cut = piece.intersected(hole);
            if (cut.empty())
                pieces.push_back(piece);
            else
                pieces.insert(pieces.end(), {{piece.x1, piece.y1, cut.x1, piece.y2},
                                             {cut.x2, piece.y1, piece.x2, piece.y2},
                                             {cut.x1, piece.y1, cut.x2, cut.y1},
                                             {cut.x1, cut.y2, cut.x2, piece.y2}});
        }
        std::erase_if(pieces, [](const Box &one) { return one.width() < 1 || one.height() < 1; });
    }
    return pieces;
}

/* Those that can find what is to be hidden, and those that find the regions for these. */
std::vector<size_t> relevantDetectors(const FrameResults &results, const ClassFilter &classes)
{
    std::vector<size_t> relevant;
    std::vector<const ClassFilter *> sought = {&classes};
    for (size_t i = results.coverages.size(); i-- > 0;) {
        const DetectorCoverage &coverage = *results.coverages[i].coverage;
        /* The user's code may make any class out of any other. */
        if (results.code.empty() && std::ranges::none_of(sought, [&](const ClassFilter *filter) {
                return filter->canMatch(coverage.labels.get());
            }))
            continue;
        relevant.insert(relevant.begin(), i);
        if (const std::optional<ClassFilter> &regions = coverage.scope->regions)
            sought.push_back(&*regions);
    }
    return relevant;
}

} // namespace

struct PrivacyMask::Plan {
    struct Comparison {
        std::shared_ptr<const ReferenceFrame> reference;
        Box part;
        bool isRegion = false;
    };

    const ClassFilter &classes;
    const Frame &frame;
    /* From the results' frame. */
    Transform toImage;
    /* Whether a detector for the whole frame has a new result. Unset if there is none. */
    std::optional<bool> inferred;

    std::vector<BoxMemory::Entry> objects;
    std::vector<BoxMemory::Entry> regions;
    std::vector<Box> unexamined;
    std::vector<Comparison> comparisons;
    /* The boxes of the reported detections, by object id. */
    std::unordered_map<uint64_t, Box> reported;
    /* The ids of the regions that are among those. */
    std::unordered_set<int> adopted;

    /* Adds the application's detections, and where the tracker expects the models'. */
    void addReported(const Predictions &predictions)
    {
        for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
            const Detection &detection = (*predictions.detections)[i];
            if (classes.matches(detection.category.classId, detection.category.label)) {
                const Box box = toImage.apply(
                    detection.box.united(detection.observedBox.value_or(detection.box)));
                reported[detection.objectId] = box;
                if (detection.regionId)
                    adopted.insert(detection.regionId);
                objects.push_back({withMargin(box), Effect::Cover, detection.objectId});
            }
            if (detection.children)
                addReported(*detection.children);
        }
    }

    void addRegion(const Detection &region, const Box &box)
    {
        if (classes.matches(region.category.classId, region.category.label) &&
            !adopted.contains(region.regionId))
            objects.push_back({withMargin(box)});
    }

    void addFound(const InferenceRecord::Object &object, const Box &box, bool unnamed)
    {
        const auto known = reported.find(object.objectId);
        if ((known == reported.end() || !subtract(box, {known->second}).empty()) &&
            (unnamed || classes.matches(object.classId, object.label)))
            objects.push_back(
                {withMargin(box), object.weak ? Effect::Weak : Effect::Cover, object.objectId});
    }
};

void PrivacyMask::apply(const Setting<ClassFilter> &setting, const FrameResults &results,
                        const FrameStamp &stamp, const Frame &frame)
{
    const ClassFilter &classes = validator_.check(setting, results);
    History &history = *history_;
    const bool moved = history.lastPlace != frame.place;
    if (!stamp.continues(history.last) || moved)
        references_.clear();
    /* Whoever was hard to find before an outage may still be there after it. */
    history.last.gaps = stamp.gaps;
    if (!stamp.continues(history.last) || moved)
        history = {};
    history.last = stamp;
    history.lastPlace = frame.place;
    const std::vector<size_t> detectors = relevantDetectors(results, classes);
    keepReferences(results, detectors, frame);

    Plan plan{classes, frame, Transform::between(Box::of(results.frame), frame.place)};
    if (!results.withdrawn.empty())
        plan.addReported({.detections = results.withdrawn});
    plan.addReported(results);
    const Transform toImage = {1, 1, 1.0 * frame.bounds.x, 1.0 * frame.bounds.y};
    for (const Detection &region : frame.regions) {
        if (!region.box.empty())
            plan.addRegion(region, toImage.apply(region.box));
    }
    for (const size_t index : detectors)
        addDetector(index, results, plan);
    /* The application's detector may have died, or its regions been dropped on the way. */
    if (results.partial || results.scriptFailed)
        plan.unexamined.push_back(Box::of(frame.bounds));

    if (results.status != Status::Inferred)
        history.carriedAt = stamp.time;
    const BoxMemory::Frame timing = {
        stamp.time, history.carriedAt && stamp.time - *history.carriedAt <= kSparseTime,
        plan.inferred.value_or(true)};
    std::vector<Box> covered = history.objects.update(plan.objects, timing);
    std::ranges::copy(history.regions.update(plan.regions, timing), std::back_inserter(covered));
    std::ranges::copy(plan.unexamined, std::back_inserter(covered));
    if (covered.empty() && plan.comparisons.empty())
        return;

    const Image image = frame.write();
    /* With a second reference, what is repeated could hold something that its model has not seen.
     */
    const bool repeats = repeatsFrames_ && detectors.size() == 1;
    for (const auto &[reference, part, isRegion] : plan.comparisons) {
        const Rect pixels = pixelsOf(part, frame.bounds);
        if (!repeats || isRegion || !reference->restore(image, frame.bounds, pixels))
            std::ranges::copy(reference->restoreUnchanged(image, frame.bounds, pixels),
                              std::back_inserter(covered));
    }
    /* Largest last, so that smaller boxes leave no edges inside it. */
    std::ranges::sort(covered, {}, &Box::area);
    for (const Box &box : covered)
        blur(image, pixelsOf(box, frame.bounds));
}

/* A result may come several frames after the one that it is for. */
void PrivacyMask::keepReferences(const FrameResults &results, const std::vector<size_t> &detectors,
                                 const Frame &frame)
{
    std::shared_ptr<const ReferenceFrame> copy;
    for (const size_t index : detectors) {
        const DetectorCoverage &coverage = *results.coverages[index].coverage;
        if (!coverage.carries)
            continue;
        References &references = references_[index];
        std::erase_if(references, [](const Reference &one) { return one.frameToken.expired(); });

        /* Frames that wait downstream keep their tokens alive, though no result refers to them. */
        const auto oldestInUse = std::ranges::find_if(references, [&](const Reference &one) {
            const std::shared_ptr<const void> token = one.frameToken.lock();
            return std::ranges::any_of(
                coverage.targets, [&](const DetectorCoverage::Target &target) {
                    return target.record && target.record->frameToken == token;
                });
        });
        if (oldestInUse != references.end())
            references.erase(references.begin(), oldestInUse);
        else if (!coverage.scope->regions && coverage.targets.front().record)
            references.clear();

        if (!coverage.frameToken)
            continue;
        if (references.size() == kMostReferences)
            references.pop_front();
        if (!copy)
            copy = std::make_shared<const ReferenceFrame>(frame.read(), frame.bounds, pool_);
        references.push_back({coverage.frameToken, copy});
    }
}

void PrivacyMask::addDetector(size_t index, const FrameResults &results, Plan &plan)
{
    const DetectorCoverage &coverage = *results.coverages[index].coverage;
    const Box place = plan.toImage.apply(results.coverages[index].place);
    const Transform toImage = Transform::between(Box::of(coverage.frame), place);
    const auto references = references_.find(index);
    const References none;
    for (const DetectorCoverage::Target &target : coverage.targets)
        addTarget(coverage, target, toImage,
                  references == references_.end() ? none : references->second, plan);
    if (coverage.scope->regions)
        return;

    const std::shared_ptr<const InferenceRecord> &record = coverage.targets.front().record;
    const bool isNew = record && std::exchange(lastRecords_[index], record).lock() != record;
    plan.inferred = plan.inferred.value_or(false) || isNew;
    /* A mixer may have put other video around the model's frame. */
    if (!coverage.scope->area)
        std::ranges::copy(subtract(Box::of(plan.frame.bounds), {place}),
                          std::back_inserter(plan.unexamined));
}

void PrivacyMask::addTarget(const DetectorCoverage &coverage,
                            const DetectorCoverage::Target &target, const Transform &toImage,
                            const References &references, Plan &plan)
{
    const Box box = toImage.apply(target.box);
    const InferenceRecord *record = target.record.get();
    const bool current = record && record->frameToken == coverage.frameToken;
    const auto reference = std::ranges::find_if(references, [&](const Reference &one) {
        return record && one.frameToken.lock() == record->frameToken;
    });
    const bool examined = current || reference != references.end();

    const bool holdsAny =
        record && !std::ranges::all_of(record->objects, &InferenceRecord::Object::weak);
    if (coverage.scope->regions)
        plan.regions.push_back({withMargin(box),
                                examined      ? (holdsAny ? Effect::CoverIfMissed : Effect::Release)
                                : target.weak ? Effect::Weak
                                              : Effect::Cover,
                                target.objectId});
    else if (!examined)
        plan.unexamined.push_back(box);
    if (!record)
        return;

    /*
     * An object that the labels leave out, or that they call the background, shows that they may
     * not fit the model. It may be the one meant.
     */
    const DetectorClasses *known = coverage.labels ? coverage.classes.get() : nullptr;
    for (const InferenceRecord::Object &object : record->objects)
        plan.addFound(object, toImage.apply(object.box),
                      known && (object.classId >= std::ssize(known->names) ||
                                std::ranges::count(known->placeholders, object.classId) > 0));
    if (!examined)
        return;
    for (const Box &unseen : subtract(target.box, record->seen))
        plan.unexamined.push_back(toImage.apply(unseen));
    if (!current)
        plan.comparisons.push_back({reference->pixels, box, coverage.scope->regions.has_value()});
}

} // namespace nnpipe

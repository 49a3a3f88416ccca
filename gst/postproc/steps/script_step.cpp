#include "gst/postproc/steps/script_step.h"

#include "decode/instance_mask.h"
#include "gst/elements.h"
#include "preproc/warp.h"
#include "publish/json.h"

namespace nnpipe {

namespace {

/* Object ids and track ids of scripts are those of stages from this number on. */
constexpr unsigned kFirstScriptStage = 100;

/* The script may have been meant to drop any of them, so none is reported or counted. */
void markAsFailed(FrameResults &results)
{
    forEachDetection(results, [&](Detection &one) { results.withdrawn.push_back(std::move(one)); });
    static_cast<Predictions &>(results) = {};
    results.status = Status::Failed;
    results.scriptFailed = true;
}

void completeEdited(Predictions &predictions, unsigned stage, uint64_t &count)
{
    forEachDetection(predictions, [&](Detection &detection) {
        if (detection.edit == Edit::None)
            return;
        if (!detection.objectId)
            detection.objectId = detection.trackId ? deriveObjectId(stage, 0, detection.trackId)
                                                   : deriveObjectId(stage, 1, ++count);
        if (detection.mask && detection.polygons.empty())
            detection.polygons = outlinesOf(*detection.mask);
        if (!detection.children)
            return;
        Predictions nested = *detection.children;
        completeEdited(nested, stage, count);
        detection.children = std::make_shared<const Predictions>(std::move(nested));
    });
}

} // namespace

ScriptStep::ScriptStep(StepContext &context) : Step(context)
{
    open();
}

/* A model's description, which is known from the first frame, may name the script too. */
void ScriptStep::open()
{
    if (!settings().hasScript() || (script_ && script_->file()->path == *settings().script))
        return;
    const Setting<float> &timeout = settings().codeTimeout;
    const CodeLaunch launch = {CodeFile::read(*settings().script, settings().script.origin()),
                               *settings().python, timeout ? std::optional(*timeout) : std::nullopt,
                               installation(), context().code};
    script_ = UserCodeModule::load(launch).openScript(launch);
}

void ScriptStep::process(StepFrame &frame)
{
    open();
    if (!script_)
        return;
    FrameResults &results = frame.results;
    results.code.push_back(script_->file());
    const size_t earlierEvents = results.events.size();
    try {
        script_->process(describe(frame), results);
    } catch (const LostCall &) {
        return markAsFailed(results);
    }
    frame.pixels.unmap();
    stream().textVotes.noteEdits(results);

    /* Those that it has just added, and to which it has given no track id. */
    std::vector<Detection> added;
    if (results.detections) {
        const auto isKnown = [](const Detection &one) { return one.objectId || one.trackId; };
        const auto tail = std::ranges::stable_partition(*results.detections, isKnown);
        context().scriptDetects |=
            std::ranges::count(*results.detections, Edit::Added, &Detection::edit) > 0;
        std::ranges::move(tail, std::back_inserter(added));
        results.detections->erase(tail.begin(), tail.end());
    }
    const bool tracks =
        settings().track.valueOr(context().downstream.wantsTracking || settings().counts());
    if (tracks && context().scriptDetects)
        trackAdded(frame, added);

    for (size_t i = earlierEvents; i < results.events.size(); i++) {
        Event &event = results.events[i];
        event.id = eventIds_.next();
        if (const auto own = std::ranges::find(added, event.box, &Detection::box);
            own != added.end() && !event.trackId)
            event.trackId = own->trackId;
    }
    if (!added.empty())
        results.add({.detections = std::move(added)});
    completeEdited(results, kFirstScriptStage + results.code.size(), detections_);
}

UserScript::Frame ScriptStep::describe(StepFrame &frame) const
{
    const FrameResults &results = frame.results;
    UserScript::Frame described = {{settings().streamId.valueOr(context().name), frame.number},
                                   context().lastCounts};
    described.identity.tags = *settings().tags;
    if (GST_BUFFER_PTS_IS_VALID(frame.buffer))
        described.identity.timestamp = std::chrono::nanoseconds(GST_BUFFER_PTS(frame.buffer));
    if (!settings().counts() && !results.zoneCounts.empty())
        described.counts = toJson(results, {.withPredictions = false});
    described.picture = [&frame] {
        const Image image = frame.pixels.read().image();
        const Box place = frame.placeInImage().intersected(Box::of(image.size));
        const auto whole = [](float value) { return static_cast<int>(std::lround(value)); };
        const Rect part = {whole(place.x1), whole(place.y1), std::max(1, whole(place.width())),
                           std::max(1, whole(place.height()))};
        return rgbOf(image, part.intersected(Rect::of(image.size)), frame.results.frame);
    };
    return described;
}

void ScriptStep::trackAdded(StepFrame &frame, std::vector<Detection> &added)
{
    constexpr float kAnyScore = std::numeric_limits<float>::lowest();
    FrameResults &results = frame.results;
    const auto stage = static_cast<unsigned>(kFirstScriptStage + results.code.size());
    const std::chrono::milliseconds memory(settings().trackMemory.valueOr(kDefaultTrackMemory));
    PredictionFeed feed = {.id = PredictionFeed::Id::Script,
                           .tracking = {{.startThreshold = kAnyScore,
                                         .reportThreshold = kAnyScore,
                                         .memory = memory,
                                         .idOffset = stage * kTrackIdsPerStage,
                                         .stage = stage}}};
    StampedPredictions &found =
        feed.arrived.emplace_back(frame.stamp, Predictions{.detections = std::move(added)});
    stream().trackers[feed.id].update(feed, frame.stamp);
    added = std::move(listOf(found.predictions.detections));
    results.tracked = true;
    results.trackMemory = std::max(results.trackMemory.value_or(memory), memory);
    frame.feeds.front().extendsTrails |= results.labelSets.empty();

    /* Beside a detector's tracks, the ids are from the same count, so that no two look alike. */
    std::map<uint64_t, uint64_t> &ids = stream().scriptTrackIds;
    std::erase_if(ids, [&](const auto &entry) { return !feed.tracker->follows(entry.first); });
    const PredictionFeed &ofModel = frame.feeds.back();
    if (ofModel.id != PredictionFeed::Id::Model || !ofModel.tracker || !ofModel.tracking)
        return;
    for (Detection &detection : added) {
        if (!detection.trackId)
            continue;
        uint64_t &id = ids[found.trackKeys.at(detection.objectId)];
        detection.trackId = id = id ? id : ofModel.tracking->idOffset + ofModel.tracker->takeId();
    }
}

} // namespace nnpipe

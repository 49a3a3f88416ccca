#include "gst/preproc/preproc_core.h"

#include "gst/common/stream_state.h"
#include "gst/common/video_frame.h"
#include "gst/meta/metas.h"
#include "gst/meta/read_placed.h"
#include "gst/meta/region_metas.h"
#include "gst/meta/scalers.h"
#include "gst/source/orientation_tags.h"
#include "zones/counts_file.h"

namespace nnpipe {

namespace {

/* Demuxers repeat a segment to move its end, which is no jump. */
bool isSameTimeline(const GstSegment &a, const GstSegment &b)
{
    return a.format == b.format && a.rate == b.rate && a.start == b.start && a.base == b.base &&
           a.offset == b.offset && a.time == b.time;
}

} // namespace

void PreprocCore::start()
{
    skipped_ = still_ = 0;
    const std::shared_ptr<StreamState> given = StreamState::givenTo(element());
    clock_ = given ? std::shared_ptr<StreamClock>(given, &given->clock)
                   : std::make_shared<StreamClock>();
    areaLayout_ =
        given ? std::shared_ptr<AreaLayout>(given, &given->area) : std::make_shared<AreaLayout>();
    resumes_ = given != nullptr;
    framesWithoutRegions_ = 0;
    PreprocessSettings own = properties().resolve(name()).preprocess;
    const std::lock_guard lock(mutex_);
    own_ = std::move(own);
}

void PreprocCore::stop()
{
    inputBuilder_.reset();
    reader_.stop();
    modelQuery_ = {};
}

bool PreprocCore::setCaps(GstCaps *caps)
{
    if (!reader_.setCaps(caps))
        return false;
    GST_CAT_INFO_OBJECT(category(), element(), "caps are %" GST_PTR_FORMAT, caps);
    clock_->setPeriod(periodOf(info_));
    return true;
}

void PreprocCore::notice(GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    const GstSegment *segment = &segment_;
    if (type == GST_EVENT_SEGMENT)
        gst_event_parse_segment(event, &segment);
    const bool jumps = type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START ||
                       (type == GST_EVENT_SEGMENT && !isSameTimeline(*segment, segment_));
    if (jumps && !resumes_)
        clock_->beginEpoch();
    if (type == GST_EVENT_EOS && framesWithoutRegions_ > 0)
        warnOfNoRegions();
}

GstFlowReturn PreprocCore::process(GstBuffer *buffer)
{
    resumes_ = false;
    if (GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_RESYNC))
        clock_->noteGap();
    if (takeRelink() || !modelQuery_.modelSlot) {
        scalers_ = BorderingScalers::after(source());
        keepsCachedCopy_ = CachedCopy::staysValidAfter(source());
        if (const GstFlowReturn found = findInfer(); !modelQuery_.modelSlot)
            return found;
    }
    const ModelSlot::Generation generation = modelQuery_.modelSlot->take();
    if (!generation.model)
        return GST_FLOW_FLUSHING;
    try {
        if (!inputBuilder_ || generation.number != generation_)
            prepareFor(generation);
    } catch (const Error &) {
        if (generation.closed.stop_requested())
            return GST_FLOW_FLUSHING;
        throw;
    }
    if (!tracked_) {
        const PostprocessSettings after =
            generation.model->postprocessSettings(modelQuery_.postprocess);
        tracked_ = after.track.valueOr(after.needsTracks() || modelQuery_.laterTracks);
    }
    inputBuilder_->setTracked(*tracked_);
    attachInput(buffer);
    if (!keepsCachedCopy_)
        CachedCopy::dropFrom(buffer);
    return GST_FLOW_OK;
}

/* The counts file has the area of the last run, so that it stays in place with the zones. */
void PreprocCore::placeArea(Size frame)
{
    const Setting<Rect> &area = inputBuilder_->settings().area;
    if (!area)
        return;
    if (areaLayout_->empty() && !modelQuery_.countsFile.empty())
        areaLayout_->addKnown(peekAtCountsFile(modelQuery_.countsFile).areas);
    inputBuilder_->setAreaDrawnOn(areaLayout_->place(*area, frame).drawnOn);
}

/* A frame that is still or skipped gets a request too, but no tensors. */
void PreprocCore::attachInput(GstBuffer *buffer)
{
    const auto began = Clock::now();
    const Placement placement = Placement::of(info_, buffer);
    const Size size = placement.frame.size();
    FrameStamp stamp = clock_->stamp(size, timeOf(buffer));
    stamp.display = displayGeometryAt(element(), info_, buffer);
    placeArea(size);
    InputBuilder::CropPlan cropPlan = inputBuilder_->plan(
        stamp, placement.visible.shifted(-placement.frame.x, -placement.frame.y),
        inputBuilder_->needsEarlierResults() ? earlierResults(buffer, size) : FrameResults());

    std::optional<FrameReader::Source> pixels;
    pixels.emplace(reader_, buffer, inputBuilder_->settings().preprocessor);
    const bool still = inputBuilder_->markIfStill(cropPlan, *pixels, placement.frame);
    if (!stamp.continues(std::exchange(lastStamp_, stamp)))
        rateLimiter_.reset();
    const StreamTime interval = modelQuery_.modelSlot->interval();
    const bool overRate =
        !cropPlan.cuts.empty() && !rateLimiter_.isDue(stamp.time, clock_->period());
    const Admission admission = overRate                ? Admission::Skipped
                                : cropPlan.cuts.empty() ? Admission::Waits
                                                        : admit(buffer, cropPlan);
    if (interval > StreamTime() && !cropPlan.cuts.empty() && admission != Admission::Skipped)
        rateLimiter_.take(stamp.time, clock_->period(), interval);
    if (still) {
        still_++;
    } else if (admission == Admission::Skipped) {
        skipped_++;
    } else {
        inputBuilder_->fill(cropPlan, *pixels, placement.frame);
        recordFrame(Clock::now() - began);
    }
    /* An imported frame is not writable until this has let go of it. */
    pixels.reset();
    GST_CAT_LOG_OBJECT(category(), element(),
                       "frame %" GST_TIME_FORMAT ": %s, inputs: %zu, in %.2f ms",
                       GST_TIME_ARGS(GST_BUFFER_PTS(buffer)),
                       still                             ? "still"
                       : admission == Admission::Skipped ? "skipped"
                                                         : "prepared",
                       cropPlan.request.crops.size(), inMilliseconds(Clock::now() - began));

    InferenceMetaData metaData = {.own = std::move(cropPlan.request),
                                  .generation = generation_,
                                  .waits = admission == Admission::Waits,
                                  .period = clock_->period(),
                                  .grayRange = inputBuilder_->statedGrayRange(),
                                  .interval = interval,
                                  .overRate = overRate};
    InferenceMeta::set(buffer,
                       {.payload = std::make_shared<const InferenceMetaData>(std::move(metaData)),
                        .place = Box::of(size),
                        .frame = size,
                        .scalers = scalers_});
}

Admission PreprocCore::admit(GstBuffer *buffer, const InputBuilder::CropPlan &cropPlan) const
{
    const auto [admission, estimate] = modelQuery_.modelSlot->admit(
        generation_, cropPlan.request.shape, cropPlan.cuts.size(), clock_->period());
    if (admission != Admission::Waits)
        GST_CAT_DEBUG_OBJECT(category(), element(),
                             "frame %" GST_TIME_FORMAT
                             " is %s: it would wait %.1f ms for the model, and run for %.1f ms",
                             GST_TIME_ARGS(GST_BUFFER_PTS(buffer)),
                             admission == Admission::Late ? "admitted for a late result"
                                                          : "not admitted",
                             inMilliseconds(estimate.wait), inMilliseconds(estimate.cost));
    return admission;
}

bool PreprocCore::answer(GstQuery *query)
{
    if (DownstreamQuery *downstream = DownstreamQuery::of(query)) {
        expectsEarlier_ = true;
        const std::lock_guard lock(mutex_);
        downstream->feedsModel |= !own_.regions;
    }
    ModelQuery *modelQuery = ModelQuery::of(query);
    if (!modelQuery)
        return false;
    modelQuery->lastElement = name();
    const std::lock_guard lock(mutex_);
    modelQuery->preprocess = own_;
    return true;
}

void PreprocCore::addStats(GstStructure *stats) const
{
    gst_structure_set(stats, "skipped", G_TYPE_UINT64, skipped_.load(), "still", G_TYPE_UINT64,
                      still_.load(), "simd", G_TYPE_STRING, kernels::best().target, nullptr);
    reader_.addStats(stats);
}

GstFlowReturn PreprocCore::findInfer()
{
    ModelQuery modelQuery = ModelQuery::ask(source());
    if (modelQuery.modelSlot) {
        GST_CAT_DEBUG_OBJECT(category(), element(), "found an nninfer downstream, followed by %s",
                             modelQuery.lastElement.empty() ? "no nnpostproc"
                                                            : modelQuery.lastElement.c_str());
        modelQuery_ = std::move(modelQuery);
        tracked_.reset();
        return GST_FLOW_OK;
    }
    /* A branch may be half replaced. Its last link sends a reconfigure event, and we ask again. */
    if (inputBuilder_ || !gst_pad_is_linked(source()))
        return GST_FLOW_NOT_LINKED;
    throw Error(ErrorKind::Pipeline,
                "{} found {} after it, but wanted an nninfer with a model. Link the elements "
                "in this order: nnpreproc ! nninfer model=... ! nnpostproc",
                name(), modelQuery.lastElement.empty() ? "no nninfer" : modelQuery.lastElement);
}

void PreprocCore::prepareFor(const ModelSlot::Generation &generation)
{
    /* A plan from before this element started may not have its settings. */
    const InputPlan plan =
        inputBuilder_ && generation.plan
            ? *generation.plan
            : planInput(*generation.model,
                        {.preprocess = own_, .postprocess = modelQuery_.postprocess},
                        generation.closed);
    /* An nnpostproc that cannot read the outputs says so first, as the family may settle this. */
    if (plan.match || modelQuery_.lastElement.empty())
        plan.refuseGuesses();
    inputBuilder_ = std::make_unique<InputBuilder>(
        generation.model, plan, [this](const std::string &text) { postWarning(text); });
    generation_ = generation.number;
    tracked_.reset();
    GST_CAT_INFO_OBJECT(category(), element(), "making inputs of %dx%d for %s, whose family is %s",
                        plan.shape.size.width, plan.shape.size.height,
                        generation.model->file().c_str(),
                        plan.match ? plan.match->family->name : "unknown");
    if (!plan.assumption.empty())
        postInfo(plan.assumption);
    for (const std::string &warning : plan.warnings)
        postWarning(warning);
}

/* Running time also goes forward when a file plays backwards. */
std::optional<StreamTime> PreprocCore::timeOf(GstBuffer *buffer) const
{
    GstClockTime time = GST_BUFFER_PTS(buffer);
    if (GST_CLOCK_TIME_IS_VALID(time) && segment_.format == GST_FORMAT_TIME)
        time = gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, time);
    return time < G_MAXINT64 / 2 ? std::optional(StreamTime(time)) : std::nullopt;
}

/* The application's regions are put with the results, for the nnpostproc that fills them. */
FrameResults PreprocCore::earlierResults(GstBuffer *buffer, Size size)
{
    constexpr int kFramesBeforeWarning = 100;
    const MetaPayload<FrameResults> earlier = readPlaced<FrameResults>(info_, buffer);
    if (expectsEarlier_.exchange(false) && !earlier.payload)
        throw Error(
            ErrorKind::Pipeline,
            "{} has regions set, but an element after the last nnpostproc that crops, flips or "
            "mixes has dropped the results to cut them from. Move that element.",
            name());

    FrameResults results =
        earlier.payload ? earlier.payload->movedTo(size, earlier.place) : FrameResults(size);
    const bool adopted = adoptRegions(buffer, results);
    if (!adopted && !earlier.payload) {
        GST_CAT_DEBUG_OBJECT(category(), element(),
                             "frame %" GST_TIME_FORMAT " has no results meta and no regions to cut",
                             GST_TIME_ARGS(GST_BUFFER_PTS(buffer)));
        results.detections.emplace();
        results.external = results.partial = true;
        if (framesWithoutRegions_ && ++*framesWithoutRegions_ == kFramesBeforeWarning)
            warnOfNoRegions();
    } else {
        framesWithoutRegions_.reset();
    }
    if (adopted || !earlier.payload)
        ResultsMeta::set(buffer, {.payload = std::make_shared<const FrameResults>(results),
                                  .place = Box::of(size),
                                  .frame = size,
                                  .analyticsEntries = earlier.analyticsEntries,
                                  .scalers = scalers_});
    return results;
}

void PreprocCore::warnOfNoRegions()
{
    framesWithoutRegions_.reset();
    postWarning(
        name() +
        " has regions set, but has found no results to cut them from. Put a detector's "
        "nnpreproc ! nninfer ! nnpostproc before it, or attach regions in the application.");
}

} // namespace nnpipe

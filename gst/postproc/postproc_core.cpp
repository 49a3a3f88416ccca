#include "gst/postproc/postproc_core.h"

#include <utility>

#include "gst/common/liveness.h"
#include "gst/elements.h"
#include "gst/meta/attachment.h"
#include "gst/meta/scalers.h"
#include "gst/postproc/output_caps.h"

namespace nnpipe {

namespace {

/* The 16-bit formats of small displays have no whole bytes to paint. */
bool isDrawable(const GstVideoInfo &info)
{
    return GST_VIDEO_INFO_COMP_DEPTH(&info, 0) == 8;
}

/* For the log. It must not hold `results` or `credentials`, which can contain a password. */
std::string describeForLog(const PostprocessSettings &own)
{
    const auto sizeOfList = [](const auto &specs) { return *specs ? (*specs)->list.size() : 0; };
    return fmt::format("threshold {}, track {}, {} zones, {} lines, blur {}",
                       own.threshold ? fmt::format("{}", *own.threshold) : "unset",
                       own.track ? fmt::format("{}", *own.track) : "unset", sizeOfList(own.zones),
                       sizeOfList(own.lines), own.blurs() ? "on" : "off");
}

std::shared_ptr<StreamState> stateFor(GstElement *element)
{
    std::shared_ptr<StreamState> given = StreamState::givenTo(element);
    return given ? given : std::make_shared<StreamState>();
}

} // namespace

PostprocCore::Run::Run(PostprocCore &core, PostprocessSettings own)
    : settingsAtStart(std::move(own)),
      context{.element = core.element(),
              .name = core.name(),
              .category = core.category(),
              .warn = [&core](const std::string &text) { core.postWarning(text); },
              .inform = [&core](const std::string &text) { core.postInfo(text); },
              .settings = &settingsAtStart,
              .upstream = core.upstream_,
              .needsEveryFrame = core.needsEveryFrame_,
              .stream = stateFor(core.element())},
      copier(core.copies_), steps(makeSteps(context))
{
    context.code->warn = [&core](const std::string &text) {
        core.postWarning(text, StructurePtr(gst_structure_new_empty(kUserCodeFailed)));
    };
}

void PostprocCore::start()
{
    copies_ = conversions_ = 0;

    PostprocessSettings own = properties().resolve(name()).postprocess;
    GST_CAT_INFO_OBJECT(category(), element(), "starting with %s", describeForLog(own).c_str());
    auto run = std::make_unique<Run>(*this, own);

    const std::lock_guard lock(mutex_);
    own_ = std::move(own);
    run_.swap(run);
}

/* It leaves the converter to the next setCaps(), which may still be running on another thread. */
void PostprocCore::stop()
{
    needsEveryFrame_ = sinkHasAnswered_ = sinkTakesOverlay_ = false;
    upstream_.hasModel = upstream_.hasPostproc = upstream_.leavesDrawing = false;
    std::unique_ptr<Run> ended;
    const std::lock_guard lock(mutex_);
    run_.swap(ended);
}

bool PostprocCore::setCaps(GstCaps *input, GstCaps *output)
{
    GstVideoInfo given;
    if (!readVideoInfo(input, given) ||
        !readVideoInfo(DepthReducer::reduced(copiedToSystem(input).get()).get(), input_) ||
        !readVideoInfo(output, output_))
        return false;
    reducer_ =
        given.finfo == input_.finfo ? nullptr : std::make_unique<DepthReducer>(given, input_);
    converter_.reset();
    outputMemory_ = memoryOf(output);
    if (FrameConverter::isNeeded(input_, output_) ||
        (!reducer_ && memoryOf(input) != outputMemory_))
        converter_ = std::make_unique<FrameConverter>(input_, output_);
    GST_CAT_INFO_OBJECT(category(), element(),
                        "negotiated %" GST_PTR_FORMAT " to %" GST_PTR_FORMAT ", %s", input, output,
                        converts() ? "converting" : "in place");
    return true;
}

void PostprocCore::accept(BufferPtr &buffer)
{
    began_ = Clock::now();
    applyChanges();
    if (takeRelink())
        queryDownstream();
    run_->context.converts = converts();
    run_->copier.setMemory(outputMemory_);

    buffer = reducer_ ? reducer_->reduce(buffer.get()) : makeWritable(std::move(buffer));
    StepFrame frame = frameOf(input_, buffer.get());
    frame.number = numberNextFrame();
    runSteps(Step::Phase::Analyse, frame);
    run_->context.stream->lastStamp = frame.stamp;

    const FrameResults &results = *frame.attached;
    GST_CAT_LOG_OBJECT(category(), element(),
                       "frame %" G_GUINT64_FORMAT " at %" GST_TIME_FORMAT
                       ": %s, age %.0f ms, %zu detections, %zu events",
                       results.identity.number, GST_TIME_ARGS(GST_BUFFER_PTS(frame.buffer)),
                       kStatusNames.at(static_cast<size_t>(results.status)),
                       std::chrono::duration<double>(results.age).count() * 1000,
                       results.detections ? results.detections->size() : 0, results.events.size());
}

/* Some sources are linked only once the stream runs, so their kind is asked for here. */
uint64_t PostprocCore::numberNextFrame()
{
    CodeContext &code = *run_->context.code;
    if (!code.frame)
        code.live = hasLiveSource(GST_BASE_TRANSFORM_SINK_PAD(element())).value_or(true);
    return code.frame.emplace(run_->context.stream->nextFrame++);
}

void PostprocCore::drawInPlace(GstBuffer *buffer)
{
    askAboutOverlay();
    drawOnInput(buffer);
    if (!keepsCachedCopy_)
        CachedCopy::dropFrom(buffer);
    finishFrame();
}

void PostprocCore::drawOnInput(GstBuffer *buffer)
{
    const MetaPayload<FrameResults> results = ResultsMeta::get(buffer);
    StepFrame frame = frameOf(input_, buffer);
    frame.attached = results.payload;
    frame.place = results.place;
    frame.visible = Placement::of(input_, buffer).visible;
    runSteps(Step::Phase::Draw, frame);
}

void PostprocCore::convertAndDraw(GstBuffer *input, GstBuffer *output)
{
    askAboutOverlay();
    /* Drawing last keeps text sharp at the output's size, and leaves the input as it is. */
    const bool drawsFirst = !isDrawable(output_) && !run_->context.sinkTakesOverlay;
    if (drawsFirst)
        drawOnInput(input);

    const MetaPayload<FrameResults> results = ResultsMeta::get(input);
    StepFrame from = frameOf(input_, input);
    from.place = results.place;
    StepFrame to = frameOf(output_, output);
    converter_->convert(from.pixels.read(), to.pixels.overwrite());
    to.attached = results.payload;
    to.visible = converter_->picture();
    to.place = Transform::between(Box::of(from.pixels.read().visible()), Box::of(to.visible))
                   .apply(from.placeInImage());
    if (!drawsFirst)
        runSteps(Step::Phase::Draw, to);
    from.pixels.unmap();
    to.pixels.unmap();
    CachedCopy::dropFrom(output);

    attachResults(output, *results.payload, to.place, sizeOf(output_),
                  run_->context.isLastPostproc(), run_->context.scalers);
    conversions_++;
    finishFrame();
}

StepFrame PostprocCore::frameOf(const GstVideoInfo &info, GstBuffer *buffer) const
{
    return {.buffer = buffer,
            .info = info,
            .pixels = {info, buffer, run_->copier},
            .results = FrameResults()};
}

void PostprocCore::runSteps(Step::Phase phase, StepFrame &frame) const
{
    for (const std::unique_ptr<Step> &step : run_->steps) {
        if (step->phase() == phase)
            step->process(frame);
    }
    frame.pixels.unmap();
}

bool PostprocCore::carryMeta(GstBuffer *output, GstMeta *meta, GstBuffer *input)
{
    const GType api = meta->info->api;
    if (api == GST_VIDEO_CROP_META_API_TYPE)
        return false;

    bool dependsOnSize = false;
    for (const char *const *tag = gst_meta_api_type_get_tags(api); tag && *tag; tag++) {
        if (g_str_equal(*tag, GST_META_TAG_VIDEO_SIZE_STR))
            dependsOnSize = true;
        else if (!g_str_equal(*tag, GST_META_TAG_VIDEO_STR) &&
                 !g_str_equal(*tag, GST_META_TAG_VIDEO_ORIENTATION_STR))
            return false;
    }
    /* The scale transform cannot express borders, so such a meta is dropped, not misplaced. */
    const bool bordered = converter_->picture().size() != sizeOf(output_);
    if (!dependsOnSize || (!bordered && sizeOf(input_) == sizeOf(output_)))
        return true;

    GstVideoMetaTransform scale = {&input_, &output_};
    if (!bordered && meta->info->transform_func)
        meta->info->transform_func(output, meta, input, gst_video_meta_transform_scale_get_quark(),
                                   &scale);
    else
        GST_CAT_DEBUG_OBJECT(category(), element(), "dropped a %s, which cannot be scaled",
                             g_type_name(api));
    return false;
}

void PostprocCore::notice(GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
        send(type == GST_EVENT_FLUSH_START ? Step::Command::Interrupt : Step::Command::Resume);
    if (!GST_EVENT_IS_SERIALIZED(event) || !run_)
        return;
    for (const std::unique_ptr<Step> &step : run_->steps)
        step->handleEvent(event);
    if (type != GST_EVENT_EOS)
        return;
    for (const std::unique_ptr<Step> &step : run_->steps)
        step->finish();
}

/* A decoder that gets a QoS event drops frames, and their results would be missing. */
bool PostprocCore::absorbs(GstEvent *event) const
{
    return GST_EVENT_TYPE(event) == GST_EVENT_QOS && needsEveryFrame_;
}

/* Not every source sends an allocation query, and an element that works in place sends none. */
void PostprocCore::askAboutOverlay()
{
    if (!sinkHasAnswered_) {
        const CapsPtr caps(gst_pad_get_current_caps(source()));
        const QueryPtr query(gst_query_new_allocation(caps.get(), FALSE));
        if (caps && run_->context.isLastPostproc())
            gst_pad_peer_query(source(), query.get());
        noteAllocation(query.get());
    }
    run_->context.sinkTakesOverlay = sinkTakesOverlay_;
}

/* gloverlaycompositor always offers the meta, but draws it only if the caps can say so too. */
void PostprocCore::noteAllocation(GstQuery *answered)
{
    sinkHasAnswered_ = true;
    const CapsPtr caps(gst_pad_get_current_caps(source()));
    sinkTakesOverlay_ =
        caps &&
        gst_query_find_allocation_meta(answered, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE,
                                       nullptr) &&
        !gst_caps_is_empty(
            CapsPtr(gst_pad_peer_query_caps(source(), withOverlayFeature(caps.get()).get())).get());
}

void PostprocCore::send(Step::Command command)
{
    const std::lock_guard lock(mutex_);
    if (!run_)
        return;
    if (command == Step::Command::Interrupt || command == Step::Command::Resume)
        run_->context.code->interrupted = command == Step::Command::Interrupt;
    for (const std::unique_ptr<Step> &step : run_->steps)
        step->handleCommand(command);
}

void PostprocCore::publishAnswers(const FrameResults &answers)
{
    const std::lock_guard lock(mutex_);
    if (!run_)
        return;
    for (const std::unique_ptr<Step> &step : run_->steps)
        step->handleAnswers(answers);
}

bool PostprocCore::answer(GstQuery *query)
{
    if (DownstreamQuery *downstream = DownstreamQuery::of(query)) {
        upstream_.hasPostproc = true;
        if (downstream->leavesDrawing)
            upstream_.leavesDrawing = true;
        const DownstreamQuery later = DownstreamQuery::ask(source(), false);
        const std::lock_guard lock(mutex_);
        downstream->answered = true;
        downstream->wantsTracking |= own_.track.valueOr(later.wantsTracking || own_.needsTracks());
        downstream->feedsModel |= later.feedsModel;
        downstream->counts |= later.counts || own_.counts();
        if (downstream->countsFile.empty())
            downstream->countsFile = own_.countsFile.valueOr(later.countsFile);
        downstream->blurs |= later.blurs || own_.blurs();
        std::ranges::copy(later.blurDemands, std::back_inserter(downstream->blurDemands));
        if (own_.blurs() && own_.blurThreshold)
            downstream->blurDemands.push_back({*own_.blur, *own_.blurThreshold});
        return true;
    }
    ModelQuery *modelQuery = ModelQuery::of(query);
    if (!modelQuery)
        return false;
    modelQuery->lastElement = name();
    upstream_.hasModel = true;
    const DownstreamQuery later = DownstreamQuery::ask(source(), false);
    modelQuery->laterTracks = later.wantsTracking;
    const std::lock_guard lock(mutex_);
    modelQuery->countsFile = own_.countsFile.valueOr(later.countsFile);
    modelQuery->postprocess = own_;
    return true;
}

/* A wrong value that is set while playing gives a warning, and does not end the stream. */
void PostprocCore::applyChanges()
{
    std::vector<std::string> refusals;
    if (const std::optional<Description> changed = properties().takeChange(refusals)) {
        GST_CAT_INFO_OBJECT(category(), element(), "settings changed: %s",
                            describeForLog(changed->postprocess).c_str());
        for (const std::unique_ptr<Step> &step : run_->steps)
            step->configure(changed->postprocess);
        std::unique_lock lock(mutex_);
        const PostprocessSettings before = std::exchange(own_, changed->postprocess);
        lock.unlock();
        /* An earlier nnpostproc then asks again what this one needs. */
        if (upstream_.hasPostproc && (changed->postprocess.counts() != before.counts() ||
                                      changed->postprocess.needsTracks() != before.needsTracks() ||
                                      changed->postprocess.blur != before.blur ||
                                      changed->postprocess.blurThreshold != before.blurThreshold))
            gst_base_transform_reconfigure_sink(GST_BASE_TRANSFORM_CAST(element()));
    }
    for (const std::string &refusal : refusals)
        postWarning(refusal + " The earlier value stays in use.");
}

void PostprocCore::queryDownstream()
{
    StepContext &context = run_->context;
    const DownstreamQuery &later = context.downstream =
        DownstreamQuery::ask(source(), !context.settings->draw);
    context.scalers = BorderingScalers::after(source());
    keepsCachedCopy_ = CachedCopy::staysValidAfter(source());
    GST_CAT_DEBUG_OBJECT(category(), element(),
                         "downstream: nnpostproc %d, tracks %d, counts %d, blurs %d, model %d",
                         later.answered, later.wantsTracking, later.counts, later.blurs,
                         later.feedsModel);
}

void PostprocCore::finishFrame()
{
    recordFrame(Clock::now() - began_ - std::exchange(run_->context.setupTime, {}));
}

void PostprocCore::addStats(GstStructure *stats) const
{
    gst_structure_set(stats, "copies", G_TYPE_UINT64, copies_.load(), "conversions", G_TYPE_UINT64,
                      conversions_.load(), "overlay-meta", G_TYPE_BOOLEAN,
                      static_cast<gboolean>(sinkTakesOverlay_), nullptr);
    const std::lock_guard lock(mutex_);
    if (!run_)
        return;
    for (const std::unique_ptr<Step> &step : run_->steps)
        step->addStats(stats);
}

} // namespace nnpipe

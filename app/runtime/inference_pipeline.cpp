#include "app/runtime/inference_pipeline.h"

#include "app/events/event_log.h"
#include "app/plan/live_settings.h"
#include "app/plan/signature.h"
#include "app/runtime/element_maker.h"
#include "app/runtime/stored_counts.h"
#include "gst/common/stream_state.h"
#include "gst/elements.h"
#include "gst/infer/name_claim.h"
#include "gst/meta/metas.h"
#include "gst/source/upstream.h"
#include "zones/counts_file.h"

namespace nnpipe::app {

namespace {

constexpr PerElement<const char *> kSuffixes = {"-pre", "-infer", "-post"};

/* The nodes of one of the three elements, for each model in turn. */
std::vector<ElementSpec> nodesOf(const InferencePlan &plan, const char *factory)
{
    std::vector<ElementSpec> nodes = plan.elements;
    std::erase_if(nodes, [&](const ElementSpec &node) { return node.text != factory; });
    return nodes;
}

bool takesEveryFrame(const InferencePlan &inference, const SourcePlan &source)
{
    return std::ranges::any_of(
        inference.modelStages, [&](const InferencePlan::ModelStage &modelStage) {
            const Setting<Mode> &mode = modelStage.settings.inference.mode;
            return modelStage.runsUserCode() || (mode ? *mode != Mode::Live : !source.drops());
        });
}

void countFrames(GstElement *element, std::atomic<uint64_t> &count)
{
    const auto probe = [](GstPad *, GstPadProbeInfo *, gpointer counter) noexcept {
        ++*static_cast<std::atomic<uint64_t> *>(counter);
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "src")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, probe, &count, nullptr);
}

} // namespace

InferencePipeline::InferencePipeline(const InferencePlan &plan,
                                     std::shared_ptr<InputPipeline> source, Context &context)
    : plan_(withoutSchedulers(plan)), source_(std::move(source)), context_(context),
      preview_(std::make_shared<PreviewTap>(plan_, PreviewTap::kUsualSide)),
      fullPreview_(std::make_shared<PreviewTap>(plan_, kLongestFrameSide)),
      pipeline_("flow-" + plan_.label, context)
{
    pipeline_.shareClock(context.began);
    frameSrc_ = source_->makeFrameSrc(pipeline_);
    if (source_->plan().endless)
        frameSrc_->markLive();
    if (!source_->plan().live && source_->plan().config.loop &&
        source_->state() == InputPipeline::State::Connecting)
        markAsReplay(frameSrc_->element());
    if (source_->plan().live ||
        (source_->plan().endless && source_->plan().drops() &&
         std::ranges::any_of(plan_.modelStages, &InferencePlan::ModelStage::runsUserCode))) {
        gate_ = std::make_unique<DelayGate>(context, takesEveryFrame(plan_, source_->plan()));
        gate_->guard(*frameSrc_);
    }
    countFrames(frameSrc_->element(), entered_);

    const auto take = [this](Frame frame) {
        hand(std::move(frame));
        handed_++;
        context_.noteFrameMoved();
        return true;
    };
    pipeline_.deliver(pipeline_.append(plan_.elements, frameSrc_->element()),
                      {take, [this] { endRenders(); }});
    const std::vector<ElementSpec> nodes = nodesOf(plan, "nnpostproc");
    /* All models have the same epoch, so that the counts can move from one to another. */
    const StreamClock clock;
    for (const InferencePlan::ModelStage &modelStage : plan.modelStages) {
        const LiveSettings settings = liveSettingsFor(nodes[models_.size()], modelStage.traits,
                                                      modelStage.traits.description);
        Running &model = models_.emplace_back(
            Running{{}, modelStage.traits, settings.properties, std::make_shared<StreamState>()});
        model.state->clock = clock;
        for (const Section section : kSections)
            model.elements[section] = pipeline_.find(modelStage.prefix + kSuffixes[section]);
        imposeModelName(model.at(Section::Inference), modelStage.model);
        if (gate_ && modelStage.runsUserCode())
            gate_->guardUserCode(model.at(Section::Postprocess), [this] { entered_--; });
    }
    for (const RenderPlan &render : plan_.renders)
        addDumps(render.flow);
    if (plan_.save)
        eventRecorder_ =
            std::make_shared<EventRecorder>(plan_, *plan_.save, source_->plan(), context.console);
    if (plan_.ask)
        asker_ =
            std::make_unique<EventAsker>(plan_, *plan_.ask, source_->plan(),
                                         models_.back().at(Section::Postprocess), context.console);
}

void InferencePipeline::addDumps(const FlowConfig &flow)
{
    for (const InferencePlan::ModelStage &modelStage : plan_.modelStages) {
        for (const Section section : kSections) {
            if (flow.debug.mask & (1 << static_cast<int>(section)))
                dumps_
                    .emplace_back(flow, source_->plan(), modelStage.model, section,
                                  context_.console)
                    .watch(pipeline_.find(modelStage.prefix + kSuffixes[section]).get());
        }
    }
}

void InferencePipeline::leaveSource()
{
    /* A reload waits a second for the end of the stream. */
    if (asker_)
        asker_->endWithin(std::chrono::milliseconds(600));
    source_->fanOut().detach(frameSrc_, std::exchange(nextFrameSrc_, {}));
}

bool InferencePipeline::waitsOnlyForBroker() const
{
    if (!source_->plan().endless || framesUnderWay() > 0)
        return false;
    const std::optional<BrokerStatus> broker = totals().broker;
    return broker && !broker->connected;
}

void InferencePipeline::start()
{
    if (earlier_)
        goOnFrom(*std::exchange(earlier_, nullptr));
    for (DebugDump &dump : dumps_) {
        dump.startAfter(firstFrame_, context_.dumps);
        dump.setBlurring(!blur().classes.empty());
    }
    for (const Running &model : models_) {
        model.state->nextFrame = firstFrame_;
        model.state->nameFiles = nullptr;
        if (plan_.save)
            model.state->nameFiles =
                std::bind_front(EventFolder::nameFiles, *plan_.save, source_->plan().config.name);
        StreamState::give(model.at(Section::Preprocess), model.state);
        StreamState::give(model.at(Section::Postprocess), model.state);
    }
    try {
        const bool hasOtherCounts = takeOverDefaultCounts(plan_);
        const KnownShapes known = shapesKnownTo(plan_);
        for (const Running &model : models_) {
            model.state->area.addKnown(known.areas);
            model.state->analytics->setKnown(known.drawings);
            if (hasOtherCounts)
                model.state->analytics->distrustFile();
        }
        showSavedCounts(known.drawings);
        pipeline_.start();
    } catch (const Error &error) {
        pipeline_.fail({error.what()});
    }
    source_->fanOut().attach(frameSrc_);
}

/* The camera may be down, and only a frame brings the counts from the elements. */
void InferencePipeline::showSavedCounts(const KnownDrawings &known)
{
    if (!context_.events || firstFrame_ + left_ > 0)
        return;
    std::vector<ZoneCounts> saved;
    for (const InferencePlan::ModelStage &modelStage : adjustedPlan_.modelStages)
        std::ranges::move(countsSavedFor(modelStage.postprocess, known), std::back_inserter(saved));
    const std::lock_guard lock(mutex_);
    if (left_ == 0)
        zoneCounts_ = std::move(saved);
}

void InferencePipeline::stop()
{
    std::ranges::for_each(renders(), &RenderPipeline::stop);
    const uint64_t waiting = frameSrc_->waiting();
    if (gate_)
        gate_->close();
    if (asker_)
        asker_->endWithin({});
    pipeline_.stop();
    stopped_ = true;

    std::unique_lock lock(mutex_);
    abandoned_ += waiting + entered_.exchange(0) - left_.exchange(0);
    const std::shared_ptr<EventRecorder> eventRecorder = std::move(eventRecorder_);
    if (eventRecorder && !gaveRecorder_)
        unsaved_ = eventRecorder->unsaved();
    lock.unlock();
}

bool InferencePipeline::adjust(const InferencePlan &plan)
{
    const std::vector<ElementSpec> nodes = nodesOf(plan, "nnpostproc");
    for (DebugDump &dump : dumps_)
        dump.setBlurring(!plan.blur().classes.empty());
    bool changed = false;
    for (size_t i = 0; i < models_.size(); i++) {
        Running &model = models_[i];
        const ModelTraits &traits = plan.modelStages[i].traits;
        const LiveSettings wanted = liveSettingsFor(nodes[i], traits, model.traits.description);
        changed |=
            changeSettings(model.at(Section::Postprocess), model.settings, wanted.properties);
        if (!traits.scheduler)
            continue;
        const bool renamed =
            imposeModelName(model.at(Section::Inference), plan.modelStages[i].model);
        if (!renamed && traits.weights == model.traits.weights && wanted.suffice)
            continue;
        /* nninfer finds the scheduler that is loaded already, and changes over between two frames.
         */
        model.traits = traits;
        setProperty(
            model.at(Section::Inference),
            *std::ranges::find(nodesOf(plan, "nninfer")[i].properties, "model", &Property::name));
        changed = true;
    }
    if (mayHideMore(std::exchange(adjustedPlan_, withoutSchedulers(plan)), plan))
        outdatedFrames_ = framesUnderWay() + 1;
    if (changed && left_ == 0)
        showSavedCounts(shapesKnownTo(plan).drawings);
    preview_->restyle(plan);
    fullPreview_->restyle(plan);
    if (asker_)
        asker_->restyle(plan);
    const std::lock_guard lock(mutex_);
    blur_ = plan.blur();
    if (eventRecorder_)
        eventRecorder_->restyle(plan);
    return changed;
}

void InferencePipeline::reopenResults()
{
    for (const Running &model : models_)
        g_signal_emit_by_name(model.at(Section::Postprocess), "reopen-results");
}

/* The elements have their counts only from their first frame until they stop. */
void InferencePipeline::resetCountsFiles(const InferencePlan &plan)
{
    takeOverDefaultCounts(plan);
    for (const InferencePlan::ModelStage &modelStage : plan.modelStages) {
        if (modelStage.countsFile())
            resetCountsFile(*modelStage.countsFile());
    }
}

void InferencePipeline::resetCounts()
{
    for (const Running &model : models_)
        model.state->analytics->requestReset();
    /* While the camera is lost, no frame brings the new counts. */
    std::unique_lock lock(mutex_);
    for (ZoneCounts &counts : zoneCounts_)
        counts.reset(std::chrono::system_clock::now());
    lock.unlock();
    try {
        if (pipeline_.failure() || left_ == 0)
            resetCountsFiles(plan_);
    } catch (const Error &error) {
        context_.console.say(Level::Error, error.what());
    }
}

void InferencePipeline::setRenders(const RenderPipelines &renders)
{
    const std::lock_guard lock(mutex_);
    renders_ = renders;
    for (size_t i = 0; ended_ && i < renders.size(); i++)
        renders[i]->end();
}

InferencePipeline::RenderPipelines InferencePipeline::renders() const
{
    const std::lock_guard lock(mutex_);
    return renders_;
}

void InferencePipeline::hand(Frame frame)
{
    left_++;
    if (gate_)
        gate_->noteDeparture(frame);
    const std::shared_ptr<const FrameResults> results =
        ResultsMeta::get(frame.buffer.get()).payload;
    const bool isOutdated = outdatedFrames_ > 0;
    if (isOutdated)
        outdatedFrames_--;
    if (eventRecorder_ && isOutdated)
        eventRecorder_->hideEarlierFrames();
    if (results && eventRecorder_)
        eventRecorder_->offer(frame, results, source_->original());
    if (results && source_->original())
        source_->original()->addResults(frame.time(), *results);
    if (results && asker_ && !results->events.empty())
        asker_->offer(frame, *results);
    if (results && context_.events && !results->events.empty())
        logEvents(*results, isOutdated);
    if (results && context_.onResults)
        context_.onResults(*results);
    if (results && (results->status == Status::Inferred || results->status == Status::Predicted))
        withResults_++;
    for (PreviewTap *preview : {preview_.get(), fullPreview_.get()}) {
        if (preview->isWatched())
            source_->demand().noteViewer();
        preview->offer(frame);
    }

    std::unique_lock lock(mutex_);
    frameSize_ = {frame.info.width, frame.info.height};
    if (results && context_.events)
        zoneCounts_ = results->zoneCounts;
    const RenderPipelines renders = renders_;
    lock.unlock();
    /* The last gets the frame itself, and so can draw without a copy. */
    for (size_t i = 0; i + 1 < renders.size(); i++)
        renders[i]->take(frame.shared());
    if (!renders.empty())
        renders.back()->take(std::move(frame));
}

/* An outdated frame may have been blurred less, so its pictures count as not blurred. */
void InferencePipeline::logEvents(const FrameResults &results, bool isOutdated)
{
    std::unique_lock lock(mutex_);
    const BlurRule blur = isOutdated ? BlurRule() : blur_;
    lock.unlock();
    context_.events->add(source_->plan().config.name, blur, results);
}

/* An end of stream also follows an error, after which the flows may be tried again. */
void InferencePipeline::endRenders()
{
    if (pipeline_.failure() && !hasFailedAtEnd())
        return;
    const std::lock_guard lock(mutex_);
    if (std::exchange(ended_, true))
        return;
    for (const std::shared_ptr<RenderPipeline> &render : renders_)
        render->end();
}

} // namespace nnpipe::app

#include "gst/postproc/postproc_core.h"

#include <fcntl.h>

#include <gst/allocators/gstfdmemory.h>

#include "config/zone_check.h"
#include "gst/meta/attachment.h"
#include "gst/meta/scalers.h"
#include "gst/source/upstream.h"

namespace nnpipe {

namespace {

Box shifted(const Box &box, const Rect &by)
{
    return Transform{1, 1, static_cast<double>(by.x), static_cast<double>(by.y)}.apply(box);
}

/* The 16-bit formats of small displays have no whole bytes to paint. */
bool isDrawable(const GstVideoInfo &info)
{
    return GST_VIDEO_INFO_COMP_DEPTH(&info, 0) == 8;
}

/* Memory with a descriptor has no flag for how that was opened. */
bool isReadOnly(GstMemory *memory)
{
    return GST_MEMORY_IS_READONLY(memory) ||
           (gst_is_fd_memory(memory) &&
            (fcntl(gst_fd_memory_get_fd(memory), F_GETFL) & O_ACCMODE) == O_RDONLY);
}

} // namespace

PostprocCore::Run::Run(PostprocCore &core, const PostprocessSettings &own,
                       const MessageCallback &warn)
    : resultBuilder(own, warn, [&core](const std::string &text) { core.postInfo(text); }),
      reader(core.name(), core.upstream_, resultBuilder, warn), privacy(warn), zones(warn),
      publisher(core.element(), core.name(), warn),
      sourceFile(GST_BASE_TRANSFORM_SINK_PAD(core.element()))
{
}

void PostprocCore::start()
{
    copies_ = conversions_ = 0;

    PostprocessSettings own = properties().resolve(name()).postprocess;
    const MessageCallback warn = [this](const std::string &text) { postWarning(text); };
    auto run = std::make_unique<Run>(*this, own, warn);
    run->publisher.open(own);

    const std::lock_guard lock(mutex_);
    own_ = std::move(own);
    run_.swap(run);
}

void PostprocCore::stop()
{
    converter_.reset();
    needsEveryFrame_ = false;
    upstream_.hasModel = upstream_.hasPostproc = upstream_.leavesDrawing = false;
    std::unique_ptr<Run> ended;
    const std::lock_guard lock(mutex_);
    run_.swap(ended);
}

bool PostprocCore::setCaps(GstCaps *input, GstCaps *output)
{
    if (!gst_video_info_from_caps(&input_, input) || !gst_video_info_from_caps(&output_, output))
        return false;
    converter_.reset();
    if (FrameConverter::isNeeded(input_, output_))
        converter_ = std::make_unique<FrameConverter>(input_, output_);
    return true;
}

void PostprocCore::accept(BufferPtr &frame)
{
    began_ = Clock::now();
    applyChanges();
    if (takeRelink())
        lookAhead();

    frame = makeWritable(std::move(frame));
    ResultsReader::Frame found = run_->reader.read(input_, frame.get());
    FrameResults &results = found.results;
    const PostprocessSettings &settings = run_->resultBuilder.settings();
    if (settings.blurs())
        hide(frame.get(), found);
    if (settings.track.valueOr(settings.counts()))
        run_->tracker.update(settings, found.stamp, results);
    count(found.stamp, results);
    if (last_)
        run_->sourceFile.noteFrame(frame.get());
    run_->publisher.publish(settings, frame.get(), results);
    needsEveryFrame_ = run_->publisher.isJob() && (run_->publisher.hasDestination() ||
                                                   *settings.postMessages || settings.counts());

    drawsFrame_ = drawsHere() && Overlay::shows(results, opacity());
    if (drawsFrame_ && !run_->overlay) {
        const auto before = Clock::now();
        run_->overlay = std::make_unique<Overlay>();
        began_ += Clock::now() - before;
    }

    /* A queue downstream would otherwise keep the tensors from their pool. */
    InferenceMeta::remove(frame.get());
    attachResults(frame.get(), std::move(results), found.place,
                  Placement::of(input_, frame.get()).frame.size(), last_ && !converts(), scalers_);
}

void PostprocCore::drawInPlace(GstBuffer *buffer)
{
    if (drawsFrame_) {
        unshare(buffer);
        const VideoFrame frame(input_, buffer, GST_MAP_READWRITE);
        MetaPayload<FrameResults> results = ResultsMeta::get(buffer);
        results.place = shifted(results.place, frame.frame());
        draw(frame, frame.visible(), results);
    }
    if (!converts())
        finishFrame();
}

void PostprocCore::convertAndDraw(GstBuffer *input, GstBuffer *output)
{
    /* Drawing last keeps text sharp at the output's size, and leaves the input as it is. */
    if (!isDrawable(output_))
        drawInPlace(input);

    MetaPayload<FrameResults> results = ResultsMeta::get(input);
    {
        VideoFrame from(input_, input, GST_MAP_READ);
        VideoFrame to(output_, output, GST_MAP_READWRITE);
        converter_->convert(from, to);
        results.place = Transform::between(Box::of(from.visible()), Box::of(converter_->picture()))
                            .apply(shifted(results.place, from.frame()));
        if (drawsFrame_ && isDrawable(output_))
            draw(to, converter_->picture(), results);
    }
    attachResults(output, *results.payload, results.place, sizeOf(output_), last_, scalers_);
    conversions_++;
    finishFrame();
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
    return false;
}

void PostprocCore::notice(GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP)
        setInterrupted(type == GST_EVENT_FLUSH_START);
    if ((type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) && run_)
        run_->reader.beginEpoch();
    if (type == GST_EVENT_FLUSH_STOP && run_)
        run_->sourceFile.noteSeek();
    if (type == GST_EVENT_STREAM_START && run_)
        run_->sourceFile.noteNewStream();
    /* An application may read the file as soon as it sees the end of the stream. */
    if (type == GST_EVENT_EOS && run_) {
        run_->publisher.drain();
        run_->reader.finish();
        run_->sourceFile.finish(needsEveryFrame_);
    }
}

/* A decoder that hears of a late display drops frames, and their results with them. */
bool PostprocCore::absorbs(GstEvent *event) const
{
    return GST_EVENT_TYPE(event) == GST_EVENT_QOS && needsEveryFrame_;
}

void PostprocCore::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    if (run_)
        run_->publisher.setInterrupted(interrupted);
}

void PostprocCore::reopenResults()
{
    const std::lock_guard lock(mutex_);
    if (run_)
        run_->publisher.reopen();
}

void PostprocCore::resetCounts()
{
    const std::lock_guard lock(mutex_);
    if (run_)
        run_->zones.requestReset();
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
        downstream->wantsTracking |= own_.track.valueOr(later.wantsTracking || own_.counts());
        downstream->feedsModel |= later.feedsModel;
        downstream->counts |= later.counts || own_.counts();
        downstream->blurs |= later.blurs || own_.blurs();
        return true;
    }
    ModelQuery *modelQuery = ModelQuery::of(query);
    if (!modelQuery)
        return false;
    modelQuery->lastElement = name();
    upstream_.hasModel = true;
    const std::lock_guard lock(mutex_);
    modelQuery->postprocess = own_;
    return true;
}

/* A slip of the hand while playing should not end the stream. */
void PostprocCore::applyChanges()
{
    std::vector<std::string> refusals;
    if (const std::optional<Description> changed = properties().takeChange(refusals)) {
        run_->resultBuilder.configure(changed->postprocess);
        std::unique_lock lock(mutex_);
        const PostprocessSettings before = std::exchange(own_, changed->postprocess);
        lock.unlock();
        /* An earlier nnpostproc then asks again what this one needs. */
        if (upstream_.hasPostproc && (changed->postprocess.counts() != before.counts() ||
                                      changed->postprocess.blurs() != before.blurs()))
            gst_base_transform_reconfigure_sink(GST_BASE_TRANSFORM_CAST(element()));
        if (changed->postprocess.counts() && !changed->postprocess.track.valueOr(true))
            run_->validated.reset();
    }
    for (const std::string &refusal : refusals)
        postWarning(refusal + " The earlier value stays in use.");
}

void PostprocCore::lookAhead()
{
    const DownstreamQuery next =
        DownstreamQuery::ask(source(), !run_->resultBuilder.settings().draw);
    last_ = !next.answered;
    run_->resultBuilder.setLaterNeeds({next.wantsTracking, next.counts, next.blurs});
    run_->privacy.setRepeatsFrames(next.feedsModel);
    scalers_ = BorderingScalers::after(source());
}

/* A later model must see the frame without this one's boxes. */
bool PostprocCore::drawsHere() const
{
    const Setting<Draw> &draw = run_->resultBuilder.settings().draw;
    return draw ? *draw == Draw::Always : last_;
}

float PostprocCore::opacity() const
{
    return run_->resultBuilder.settings().opacity.valueOr(kDefaultOpacity);
}

/* It is done here whatever `draw` says, so that no later branch can have the frame without it. */
void PostprocCore::hide(GstBuffer *buffer, const ResultsReader::Frame &found)
{
    if (const std::string rotation = pendingRotation(element());
        !rotation.empty() && !found.results.coverages.empty())
        throw Error(ErrorKind::Pipeline,
                    "{} cannot blur: the video is stored on its side or upside down ({}), where a "
                    "model misses people. Put 'videoflip video-direction=auto' before nnpreproc.",
                    name(), rotation);
    std::optional<VideoFrame> mapped;
    const auto read = [&] { return mapped.emplace(input_, buffer, GST_MAP_READ).image(); };
    const auto write = [&] {
        mapped.reset();
        unshare(buffer);
        return mapped.emplace(input_, buffer, GST_MAP_READWRITE).image();
    };
    const Rect bounds = Placement::of(input_, buffer).frame;
    run_->privacy.apply(run_->resultBuilder.settings().blur, found.results, found.stamp,
                        {read, write, bounds, shifted(found.place, bounds)});
}

void PostprocCore::count(const FrameStamp &stamp, FrameResults &results)
{
    const PostprocessSettings &settings = run_->resultBuilder.settings();
    if (results.status != Status::Failed && run_->validated != results.labelSets) {
        run_->validated = results.labelSets;
        UpstreamModels models = {.detects = results.detections || !results.coverages.empty(),
                                 .external = results.external,
                                 .tracks = results.trackMemory.has_value()};
        for (const auto &[coverage, place] : results.coverages) {
            if (!coverage->scope->regions)
                models.detectors.push_back({coverage->labels});
        }
        /* Of the earlier elements' `classes`, nothing is known here. */
        if (results.labelSets.size() == 1 && !models.detectors.empty())
            models.detectors.back().classes = settings.classes;
        validateZones(settings, models, [this](const std::string &text) { postWarning(text); });
    }
    run_->zones.update(settings, stamp, results);
}

/* Mapping shared pixels for writing would copy them too, but into new memory for every frame. */
void PostprocCore::unshare(GstBuffer *frame)
{
    bool writable = gst_buffer_is_all_memory_writable(frame);
    for (guint i = 0; i < gst_buffer_n_memory(frame); i++)
        writable = writable && !isReadOnly(gst_buffer_peek_memory(frame, i));
    if (writable)
        return;

    using Owner = std::shared_ptr<TensorMemory>;
    const gsize size = gst_buffer_get_size(frame);
    auto copy = std::make_unique<Owner>(run_->frameCopies.acquire(size));
    uint8_t *pixels = (*copy)->data();
    gst_buffer_extract(frame, 0, pixels, size);
    gst_buffer_replace_all_memory(
        frame, gst_memory_new_wrapped(GstMemoryFlags(), pixels, size, 0, size, copy.release(),
                                      [](gpointer owner) { delete static_cast<Owner *>(owner); }));
    copies_++;
}

/* The results' place is in the pixels of the stored image. */
void PostprocCore::draw(const VideoFrame &frame, const Rect &bounds,
                        const MetaPayload<FrameResults> &results)
{
    const Setting<int> &textSize = run_->resultBuilder.settings().textSize;
    Canvas canvas(frame.image(), bounds);
    run_->overlay->draw(canvas, *results.payload,
                        Transform::between(Box::of(results.payload->frame), results.place),
                        opacity(), textSize ? std::optional(*textSize) : std::nullopt);
}

void PostprocCore::finishFrame()
{
    recordFrame(Clock::now() - began_);
}

void PostprocCore::addStats(GstStructure *stats) const
{
    gst_structure_set(stats, "copies", G_TYPE_UINT64, copies_.load(), "conversions", G_TYPE_UINT64,
                      conversions_.load(), nullptr);
    const std::lock_guard lock(mutex_);
    if (run_)
        run_->publisher.addStats(stats);
}

} // namespace nnpipe

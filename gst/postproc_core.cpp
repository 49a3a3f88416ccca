#include "postproc_core.h"

#include <fcntl.h>

#include <gst/allocators/gstfdmemory.h>

#include "attachment.h"
#include "draw/blur.h"
#include "region_metas.h"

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

void PostprocCore::start()
{
    copies_ = conversions_ = 0;

    PostprocessSettings own = properties().resolve(name()).postprocess;
    const Notify warn = [this](const std::string &text) { postWarning(text); };
    std::unique_ptr<Run> run(
        new Run{{own, warn, [this](const std::string &text) { postInfo(text); }},
                Watch(warn),
                {element(), name(), warn}});
    run->publisher.open(own);

    const std::lock_guard lock(mutex_);
    own_ = std::move(own);
    run_.swap(run);
}

void PostprocCore::stop()
{
    converter_.reset();
    followsModel_ = false;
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
    const Rider<FrameWork> inference = InferenceMeta::get(frame.get());
    Results results = inference.payload ? decode(inference, frame.get()) : takeGiven(frame.get());
    const Size size = frameSize(frame.get());
    const Box place = inference.payload ? inference.place : Box::of(size);
    const PostprocessSettings &settings = run_->assembler.settings();
    const FrameStamp stamp =
        inference.payload ? inference.payload->own.stamp : run_->watch.stamp(frame.get(), size);
    hide(frame.get(), run_->watch.update(settings, stamp, results),
         Transform::between(Box::of(results.frame), place));
    run_->publisher.publish(settings, frame.get(), results);

    drawsFrame_ = drawsHere() && Overlay::shows(results, opacity());
    if (drawsFrame_ && !run_->overlay) {
        const auto before = Clock::now();
        run_->overlay = std::make_unique<Overlay>();
        began_ += Clock::now() - before;
    }

    /* A queue downstream would otherwise keep the tensors from their pool. */
    InferenceMeta::remove(frame.get());
    attachResults(frame.get(), std::move(results), place, size, last_ && !converts());
}

void PostprocCore::drawInPlace(GstBuffer *buffer)
{
    if (drawsFrame_) {
        unshare(buffer);
        const VideoFrame frame(input_, buffer, GST_MAP_READWRITE);
        Rider<Results> results = ResultsMeta::get(buffer);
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

    Rider<Results> results = ResultsMeta::get(input);
    {
        VideoFrame from(input_, input, GST_MAP_READ);
        VideoFrame to(output_, output, GST_MAP_READWRITE);
        converter_->convert(from, to);
        results.place = Transform::between(Box::of(from.visible()), Box::of(converter_->picture()))
                            .apply(shifted(results.place, from.frame()));
        if (drawsFrame_ && isDrawable(output_))
            draw(to, converter_->picture(), results);
    }
    attachResults(output, *results.payload, results.place, sizeOf(output_), last_);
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
        run_->watch.beginEpoch();
    /* An application may read the file as soon as it sees the end of the stream. */
    if (type == GST_EVENT_EOS && run_)
        run_->publisher.drain();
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
        run_->watch.zones().requestReset();
}

bool PostprocCore::answer(GstQuery *query)
{
    if (Handover *handover = Handover::of(query)) {
        if (handover->leavesDrawing)
            expectsEarlier_ = true;
        const bool laterWants = Handover::ask(source(), false).wantsTracking;
        const std::lock_guard lock(mutex_);
        handover->answered = true;
        handover->wantsTracking |= own_.track.valueOr(laterWants || own_.counts());
        return true;
    }
    Stage *stage = Stage::of(query);
    if (!stage)
        return false;
    stage->lastElement = name();
    followsModel_ = true;
    const std::lock_guard lock(mutex_);
    stage->postprocess = own_;
    return true;
}

/* A slip of the hand while playing should not end the stream. */
void PostprocCore::applyChanges()
{
    std::vector<std::string> refusals;
    if (const std::optional<Description> changed = properties().takeChange(refusals))
        run_->assembler.configure(changed->postprocess);
    for (const std::string &refusal : refusals)
        postWarning(refusal + " The earlier value stays in use.");
}

Size PostprocCore::frameSize(GstBuffer *frame) const
{
    return Placement::of(input_, frame).frame.size();
}

void PostprocCore::refuseFrame(const char *found) const
{
    throw Error(
        Fault::Pipeline,
        "{} found a frame with {}, but wanted a model's outputs. Link the elements in "
        "this order, with nothing between them that crops, flips or mixes: nnpreproc "
        "! nninfer model=... ! nnpostproc. To draw an application's results, set draw=true.",
        name(), found);
}

/* With no model before it, the element takes the results and regions that the frame has. */
Results PostprocCore::takeGiven(GstBuffer *frame)
{
    const Size size = frameSize(frame);
    const Rider<Results> given = ResultsMeta::get(frame);
    Results results = given.payload ? given.payload->movedTo(size, given.place) : Results(size);
    const bool any = adoptRegions(frame, results) || given.payload;
    if (!any && (followsModel_ || !(run_->wasGiven || run_->assembler.settings().draw)))
        refuseFrame("no tensors");
    if (!any)
        results.detections.emplace();
    run_->wasGiven |= any;
    return results;
}

/* This stage's results together with those of earlier ones, in the pixels of this one's frame. */
Results PostprocCore::decode(const Rider<FrameWork> &inference, GstBuffer *frame)
{
    if (!inference.payload->passedModel)
        refuseFrame("an input that no nninfer has run");

    const Rider<Results> earlier = ResultsMeta::get(frame);
    if (expectsEarlier_.exchange(false) && !earlier.payload)
        postWarning("An earlier nnpostproc left its drawing to this one, but an element between "
                    "them that crops, flips or mixes has dropped its results. Set draw=true on the "
                    "earlier one, or move that element.");

    const Size size = inference.payload->own.stamp.size;
    Results results{size};
    if (earlier.payload)
        results = earlier.payload->movedTo(
            size, Transform::between(inference.place, Box::of(size)).apply(earlier.place));
    run_->assembler.add(*inference.payload, results);
    return results;
}

void PostprocCore::lookAhead()
{
    const Handover next = Handover::ask(source(), !run_->assembler.settings().draw);
    last_ = !next.answered;
    run_->assembler.setTrackingWanted(next.wantsTracking);
}

/* A later model must see the frame without this one's boxes. */
bool PostprocCore::drawsHere() const
{
    const Setting<Draw> &draw = run_->assembler.settings().draw;
    return draw ? *draw == Draw::Always : last_;
}

float PostprocCore::opacity() const
{
    return run_->assembler.settings().opacity.valueOr(kDefaultOpacity);
}

/* It is done here whatever `draw` says, so that no later branch can have the frame without it. */
void PostprocCore::hide(GstBuffer *buffer, const std::vector<Box> &parts, const Transform &toFrame)
{
    if (parts.empty())
        return;
    unshare(buffer);
    const VideoFrame frame(input_, buffer, GST_MAP_READWRITE);
    for (const Box &part : parts)
        blur(frame.image(), shifted(toFrame.apply(part), frame.frame()), frame.visible());
}

/* Mapping shared pixels for writing would copy them too, but into new memory for every frame. */
void PostprocCore::unshare(GstBuffer *frame)
{
    bool writable = gst_buffer_is_all_memory_writable(frame);
    for (guint i = 0; i < gst_buffer_n_memory(frame); i++)
        writable = writable && !isReadOnly(gst_buffer_peek_memory(frame, i));
    if (writable)
        return;

    using Owner = std::shared_ptr<Storage>;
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
void PostprocCore::draw(const VideoFrame &frame, const Rect &bounds, const Rider<Results> &results)
{
    const Setting<int> &textSize = run_->assembler.settings().textSize;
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

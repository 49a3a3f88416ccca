#include "app/runtime/output_pipeline.h"

#include <algorithm>

#include <fcntl.h>

#include <gst/base/gstbasesink.h>

#include "app/runtime/output_files.h"
#include "app/runtime/picture_writer.h"
#include "app/runtime/recording.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

constexpr Size kUsualSize = {1280, 720};
constexpr Duration kNoticePeriod = 200ms;
constexpr Duration kLongestStall = 10s;

/* A frame comes after its time by as long as its models took, and is wanted all the same. */
void keepLateFrames(GstElement *element)
{
    if (GST_IS_BASE_SINK(element))
        g_object_set(element, "max-lateness", gint64{-1}, "qos", FALSE, nullptr);
}

/* UDP has no room for a whole picture or keyframe. */
GstPadProbeReturn splitDatagrams(GstPad *pad, GstPadProbeInfo *probe, gpointer) noexcept
{
    const gsize size = gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(probe));
    if (size <= kLargestDatagram)
        return GST_PAD_PROBE_OK;
    const BufferPtr whole(GST_PAD_PROBE_INFO_BUFFER(probe));
    GstFlowReturn &flow = GST_PAD_PROBE_INFO_FLOW_RETURN(probe) = GST_FLOW_OK;
    for (gsize done = 0; done < size && flow == GST_FLOW_OK; done += kLargestDatagram)
        flow = gst_pad_chain(pad, gst_buffer_copy_region(whole.get(), GST_BUFFER_COPY_MEMORY, done,
                                                         std::min(kLargestDatagram, size - done)));
    return GST_PAD_PROBE_HANDLED;
}

/*
 * h264parse gives 1 ns to each frame of a video that states no rate. Players would then not show
 * the last frame of an MP4 file.
 */
void keepDurations(GstElement *encoding)
{
    struct Last {
        GstClockTime time = GST_CLOCK_TIME_NONE;
        GstClockTime step = GST_SECOND / 30;
    };
    const auto fill = [](GstPad *, GstPadProbeInfo *probe, gpointer data) noexcept {
        Last &last = *static_cast<Last *>(data);
        GstBuffer *frame = GST_PAD_PROBE_INFO_BUFFER(probe);
        const GstClockTime time = GST_BUFFER_DTS_OR_PTS(frame);
        if (const GstClockTime before = std::exchange(last.time, time);
            before < time && GST_CLOCK_TIME_IS_VALID(time))
            last.step = time - before;
        if (!GST_BUFFER_DURATION_IS_VALID(frame) || frame->duration < GST_USECOND) {
            probe->data = frame = gst_buffer_make_writable(frame);
            frame->duration = last.step;
        }
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(encoding, "src")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, fill, new Last,
                      [](gpointer last) { delete static_cast<Last *>(last); });
}

} // namespace

Frame OutputPipeline::Tile::take(const Context &context)
{
    Frame frame = std::move(waiting.front());
    waiting.pop_front();
    flowStats.countArrival(frame.buffer.get(), context);
    return frame;
}

std::string OutputPipeline::Tile::notice() const
{
    const std::string &name = source->plan().config.name;
    const InputPipeline::State state = source->state();
    if (failed || state == InputPipeline::State::Failed)
        return name + ": failed";
    if (state == InputPipeline::State::Lost)
        return name + ": no signal, retrying";
    return state == InputPipeline::State::Connecting && source->plan().live ? name + ": connecting"
                                                                            : "";
}

OutputPipeline::OutputPipeline(SinkPlan plan, bool keepsEarlier, Context &context)
    : plan_(std::move(plan)), keepsEarlier_(keepsEarlier), context_(context),
      pipeline_("output-" + plan_.label, context), frameSrc_(pipeline_, 1, false),
      compositor_(plan_)
{
    GstElement *last = frameSrc_.element();
    if (plan_.config.writesOwnPictures()) {
        const auto save = [this](const Frame &frame) {
            writePicture(plan_.config, frame);
            return true;
        };
        last = pipeline_.append({{"videoconvert"}, caps("video/x-raw,format=RGB")}, last);
        pipeline_.deliver(last, {save, {}});
        return;
    }

    if (plan_.config.kind == SinkKind::Rtsp) {
        const auto serve = [this](const Frame &frame) {
            rtsp_->offer(frame);
            return true;
        };
        pipeline_.deliver(last, {serve, {}});
        return;
    }

    for (size_t i = 0; i < plan_.elements.size(); i++) {
        last = pipeline_.append({plan_.elements[i]}, last);
        if (plan_.config.kind == SinkKind::Recording && i + 1 == plan_.muxerIndex())
            keepDurations(last);
        if (!plan_.soundTracks.empty() && i == plan_.muxerIndex())
            sound_.addTo(pipeline_, plan_, last);
    }
    if (plan_.splitsDatagrams())
        gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(last, "sink")).get(),
                          GST_PAD_PROBE_TYPE_BUFFER, splitDatagrams, nullptr, nullptr);
    if (plan_.realTime)
        pipeline_.configureElements(keepLateFrames);
}

void OutputPipeline::arrange(const Tiles &tiles, const SinkPlan &plan, const std::string &title)
{
    const Lock lock(mutex_);
    for (const std::shared_ptr<Tile> &tile : tiles_) {
        if (std::ranges::count(tiles, tile) == 0) {
            tile->ended = true;
            tile->waiting.clear();
        }
    }
    for (size_t i = 0; i < tiles.size(); i++) {
        tiles[i]->plan = plan.tiles[i];
        if (tiles_.empty() && !plan_.realTime)
            tiles[i]->offset = Duration();
    }
    tiles_ = tiles;
    osdContent_.title = title;
    changed_.notify_all();
}

void OutputPipeline::start()
{
    thread_ = std::thread(&OutputPipeline::run, this);
}

/* In real time, the output's zero and its base time are the same moment of the app's clock. */
void OutputPipeline::open(Duration origin)
{
    if (plan_.realTime) {
        origin_ = origin;
        pipeline_.shareClock(context_.began + origin);
    }
    if (keepsEarlier_)
        files_ = keepEarlierFiles(pipeline_, plan_.config.name, context_.console);
    else if (plan_.config.kind == SinkKind::Recording)
        files_ = {*plan_.config.sink};
    nameLocks_ = lockNames(pipeline_);
    /* It may be of a camera, so it is not this job's to delete. */
    if (const Path part = laterPartsOf(*plan_.config.sink).at(2);
        !keepsEarlier_ && plan_.config.kind == SinkKind::Recording && isFile(part))
        context_.console.sayOnce(Level::Warning,
                                 fmt::format("{} is of an earlier run, and no part of the new {}. "
                                             "Delete it if it is not wanted.",
                                             part.string(), *plan_.config.sink));
    if (plan_.config.kind == SinkKind::Rtsp)
        rtsp_ = std::make_unique<RtspStream>(plan_.config.rtsp, plan_.elements, context_.loop);
    waitingSince_ = Clock::now();
    pipeline_.start();
    waitingSince_ = kNever;
    if (plan_.config.kind == SinkKind::Recording && !files_.empty())
        recording_ = UniqueFd(::open(files_[0].c_str(), O_PATH | O_CLOEXEC));
    opened_ = true;
}

void OutputPipeline::accept(Tile &tile, Frame frame)
{
    /* A recording may fall behind for a moment, but a viewer would see the delay. */
    const SourcePlan &source = tile.source->plan();
    const size_t usual = plan_.isWatched() || !plan_.realTime ? 3 : 10;
    const size_t depth = source.live && !source.drops() ? 3 * usual : usual;
    Lock lock(mutex_);
    const auto isRefused = [&] { return finishing_ || tile.ended || tile.released; };
    if (!source.live && !source.drops())
        changed_.wait(lock, [&] { return tile.waiting.size() < depth || isRefused(); });
    if (isRefused()) {
        tile.flowStats.dropped++;
        context_.noteFrameMoved();
        return;
    }
    if (!tile.offset)
        tile.offset = source.endless   ? Duration()
                      : plan_.realTime ? context_.now() - frame.time()
                                       : std::max(reached_.load() - frame.time(), Duration());
    if (*tile.offset != Duration()) {
        frame.buffer = makeWritable(std::move(frame.buffer));
        GST_BUFFER_PTS(frame.buffer.get()) += tile.offset->count();
    }
    if (frame.info.fps_n > 0)
        tile.rate = {frame.info.fps_n, frame.info.fps_d};
    if (tile.waiting.size() >= depth) {
        tile.waiting.pop_front();
        tile.flowStats.dropped++;
        context_.noteFrameMoved();
    }
    tile.waiting.push_back(std::move(frame));
    changed_.notify_all();
}

void OutputPipeline::endTile(Tile &tile)
{
    const Lock lock(mutex_);
    tile.ended = true;
    changed_.notify_all();
}

void OutputPipeline::failTile(Tile &tile, bool forGood)
{
    tile.failed = true;
    if (forGood)
        endTile(tile);
}

void OutputPipeline::releaseTile(Tile &tile)
{
    const Lock lock(mutex_);
    tile.released = true;
    changed_.notify_all();
}

void OutputPipeline::showGauges(std::vector<Gauge> gauges)
{
    const Lock lock(mutex_);
    osdContent_.gauges = std::move(gauges);
}

void OutputPipeline::finish()
{
    const Lock lock(mutex_);
    finishing_ = true;
    changed_.notify_all();
}

bool OutputPipeline::isFinishing()
{
    const Lock lock(mutex_);
    return finishing_;
}

void OutputPipeline::abort()
{
    finish();
    pipeline_.stop();
    if (thread_.joinable())
        thread_.join();
    pipeline_.stop();
    rtsp_.reset();
    recording_ = UniqueFd();
    tidyFiles();
    nameLocks_.clear();
}

/* Attempts to record on a full disk would otherwise leave an empty file each. */
void OutputPipeline::tidyFiles()
{
    for (const Path &file : std::exchange(files_, {})) {
        std::error_code failed;
        if (plan_.config.kind == SinkKind::Recording && hasFailed())
            trimUnfinishedFragment(file);
        if (keepsEarlier_ &&
            std::filesystem::is_regular_file(std::filesystem::symlink_status(file, failed)) &&
            std::filesystem::is_empty(file, failed))
            std::filesystem::remove(file, failed);
    }
}

/* Sinks use this code for other faults too, so only the text, which is not translated, tells. */
bool OutputPipeline::wasClosed() const
{
    const std::optional<Failure> failure = pipeline_.failure();
    return failure && failure->is(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND) &&
           containsAny(failure->text, {"window was closed"});
}

/* If the stream ends before its first frame, the input is to blame. */
bool OutputPipeline::hasFailed() const
{
    return pipeline_.failure() && !wasClosed() && !endedEmpty_;
}

/* A job loses nothing by waiting for a slow reader. */
bool OutputPipeline::isStalled() const
{
    return plan_.endless && waitingSince_.load() < Clock::now() - kLongestStall;
}

void OutputPipeline::failIfStalled()
{
    if (opened_ && isStalled())
        pipeline_.fail({fmt::format("It has taken no frame for {} s.", kLongestStall / 1s),
                        GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_BUSY});
}

void OutputPipeline::run() noexcept
{
    try {
        /* Opening may wait, as for a pipe's reader, so it is not done by the main loop. */
        if (!opensLate())
            open(context_.now());
        Lock lock(mutex_);
        if (plan_.isMosaic())
            mixFrames(lock);
        else
            passFrames(lock);
    } catch (const std::exception &error) {
        pipeline_.fail({error.what()});
    }
    if (!hasHadWholeInput())
        sound_.endAt(reached_);
    finish();
    endedEmpty_ = !lastTime_ && !pipeline_.failure();
    if (endedEmpty_ && opensLate())
        pipeline_.fail({"No frame came."});
    frameSrc_.end();
}

bool OutputPipeline::hasHadWholeInput()
{
    const Lock lock(mutex_);
    const Tile &tile = *tiles_[0];
    return !finishing_ && !tile.failed && !context_.control.stopTime() &&
           tile.source->state() == InputPipeline::State::Ended &&
           !tile.source->plan().config.frames;
}

void OutputPipeline::passFrames(Lock &lock)
{
    const Setting<Size> &size = plan_.config.size;
    while (!finishing_ && !tiles_[0]->isDone()) {
        const std::shared_ptr<Tile> held = tiles_[0];
        Tile &tile = *held;
        const InputConfig &input = tile.source->plan().config;
        const bool woken =
            changed_.wait_for(lock, kNoticePeriod, [&] { return finishing_ || tile.isSettled(); });
        const OsdContent osdContent = osdContent_;
        if (!tile.waiting.empty()) {
            Frame frame = tile.take(context_);
            changed_.notify_all();
            lock.unlock();
            const Duration time = frame.time();
            const Duration duration = frame.duration();
            send(compositor_.pass(std::move(frame), osdContent), time, duration);
            lock.lock();
            continue;
        }

        /* A file takes its size from the first frame, so it cannot begin with a notice. */
        const bool sized =
            compositor_.hasFormat() || size || (input.width && input.height) || plan_.isWatched();
        if (woken || !sized || !(tile.failed || tile.source->state() == InputPipeline::State::Lost))
            continue;
        std::vector<TileView> views(1);
        views[0].notice = tile.notice();
        lock.unlock();
        const bool provisional = !compositor_.hasFormat();
        if (provisional)
            compositor_.setFormat(size.valueOr(input.width && input.height
                                                   ? Size{*input.width, *input.height}
                                                   : kUsualSize),
                                  *input.rate);
        send(compositor_.compose(views, osdContent), context_.now(), kNoticePeriod);
        if (provisional && plan_.isWatched())
            compositor_.forgetFormat();
        lock.lock();
    }
}

void OutputPipeline::send(Frame frame, Duration time, Duration duration)
{
    if (!lastTime_ && opensLate())
        open(time);
    if (!lastTime_ && !keepsEarlier_ && plan_.config.kind == SinkKind::Pictures)
        removeEarlierSequence(NumberedName::of(*plan_.config.sink));
    if (isDeleted(recording_.get()))
        pipeline_.fail({kFileDeleted, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE});
    lastTime_ = std::max(time, lastTime_ ? *lastTime_ + kRounding : origin_);
    GST_BUFFER_PTS(frame.buffer.get()) = (*lastTime_ - origin_).count();
    GST_BUFFER_DURATION(frame.buffer.get()) = duration.count();
    reached_ = *lastTime_ + duration;
    waitingSince_ = Clock::now();
    frameSrc_.push(std::move(frame));
    waitingSince_ = kNever;
}

} // namespace nnpipe::app

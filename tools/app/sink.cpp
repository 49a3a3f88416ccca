#include "app/sink.h"

#include <algorithm>

#include "app/recording.h"
#include "core/text.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

constexpr Size kUsualSize = {1280, 720};
/* Containers round timestamps to this. */
constexpr Duration kRounding = 1ms;
constexpr Duration kNoticePeriod = 200ms;

Duration timeOf(const Frame &frame)
{
    return Duration(GST_BUFFER_PTS(frame.buffer.get()));
}

Duration durationOf(const Frame &frame)
{
    return Duration(GST_BUFFER_DURATION(frame.buffer.get()));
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

} // namespace

Frame Sink::Tile::take()
{
    Frame frame = std::move(waiting.front());
    waiting.pop_front();
    meter.countArrival(frame.buffer.get());
    return frame;
}

std::string Sink::Tile::notice() const
{
    const std::string &name = source->plan().config.name;
    const Source::State state = source->state();
    if (failed || state == Source::State::Failed)
        return name + ": failed";
    if (state == Source::State::Lost)
        return name + ": no signal, retrying";
    return state == Source::State::Connecting && source->plan().live ? name + ": connecting" : "";
}

Sink::Sink(SinkPlan plan, Context &context)
    : plan_(std::move(plan)), context_(context),
      pipeline_("output-" + plan_.label, context.console), inlet_(pipeline_, 1, false),
      screen_(plan_)
{
    GstElement *last = pipeline_.append(plan_.chain, inlet_.element());
    if (plan_.config.kind == SinkKind::Remote)
        gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(last, "sink")).get(),
                          GST_PAD_PROBE_TYPE_BUFFER, splitDatagrams, nullptr, nullptr);
}

void Sink::arrange(const Tiles &tiles, const SinkPlan &plan, const std::string &title)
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
        if (tiles_.empty())
            tiles[i]->offset = Duration();
    }
    tiles_ = tiles;
    decor_.title = title;
    changed_.notify_all();
}

void Sink::start()
{
    if (!opensLate())
        pipeline_.start();
    thread_ = std::thread(&Sink::run, this);
}

void Sink::accept(Tile &tile, Frame frame)
{
    /* A recording may fall behind for a moment, but a viewer would see the delay. */
    const size_t depth = plan_.isWatched() || !plan_.realTime ? 3 : 10;
    Lock lock(mutex_);
    if (!tile.source->plan().drops())
        changed_.wait(lock, [&] { return tile.waiting.size() < depth || finishing_; });
    if (finishing_ || tile.ended)
        return;
    if (!tile.offset)
        tile.offset = std::max(reached_.load() - timeOf(frame), Duration());
    if (*tile.offset != Duration()) {
        frame.buffer = makeWritable(std::move(frame.buffer));
        GST_BUFFER_PTS(frame.buffer.get()) += tile.offset->count();
    }
    if (tile.waiting.size() >= depth) {
        tile.waiting.pop_front();
        tile.meter.dropped++;
    }
    tile.waiting.push_back(std::move(frame));
    changed_.notify_all();
}

void Sink::endTile(Tile &tile, bool failed)
{
    const Lock lock(mutex_);
    tile.ended = true;
    tile.failed |= failed;
    changed_.notify_all();
}

void Sink::showGauges(std::vector<Gauge> gauges)
{
    const Lock lock(mutex_);
    decor_.gauges = std::move(gauges);
}

void Sink::finish()
{
    const Lock lock(mutex_);
    finishing_ = true;
    changed_.notify_all();
}

bool Sink::isFinishing()
{
    const Lock lock(mutex_);
    return finishing_;
}

void Sink::abort()
{
    finish();
    pipeline_.stop();
    if (thread_.joinable())
        thread_.join();
    pipeline_.stop();
    if (plan_.config.kind == SinkKind::Recording && lastTime_ && hasFailed())
        trimUnfinishedFragment(*plan_.config.sink);
}

bool Sink::wasClosed() const
{
    return mentions(pipeline_.failure().value_or(Failure()).text, {"window was closed"});
}

/* If the stream ends before its first frame, the input is to blame. */
bool Sink::hasFailed() const
{
    return pipeline_.failure() && !wasClosed() && !endedEmpty_;
}

void Sink::run() noexcept
{
    try {
        Lock lock(mutex_);
        if (plan_.isMosaic())
            mixFrames(lock);
        else
            passFrames(lock);
    } catch (const std::exception &error) {
        pipeline_.fail({error.what()});
    }
    finish();
    endedEmpty_ = !lastTime_ && !pipeline_.failure();
    if (endedEmpty_ && opensLate())
        pipeline_.fail({"No frame came."});
    inlet_.end();
}

void Sink::passFrames(Lock &lock)
{
    const Setting<Size> &size = plan_.config.size;
    while (!finishing_ && !tiles_[0]->isDone()) {
        const std::shared_ptr<Tile> held = tiles_[0];
        Tile &tile = *held;
        const InputConfig &input = tile.source->plan().config;
        const bool woken =
            changed_.wait_for(lock, kNoticePeriod, [&] { return finishing_ || tile.isSettled(); });
        const Decor decor = decor_;
        if (!tile.waiting.empty()) {
            Frame frame = tile.take();
            changed_.notify_all();
            lock.unlock();
            const Duration time = timeOf(frame);
            const Duration duration = durationOf(frame);
            send(screen_.pass(std::move(frame), decor), time, duration);
            lock.lock();
            continue;
        }

        /* A file takes its size from the first frame, so it cannot begin with a notice. */
        const bool sized =
            screen_.hasFormat() || size || (input.width && input.height) || plan_.isWatched();
        if (woken || !sized || tile.source->state() != Source::State::Lost)
            continue;
        std::vector<TileView> views(1);
        views[0].notice = tile.notice();
        lock.unlock();
        const bool provisional = !screen_.hasFormat();
        if (provisional)
            screen_.setFormat(size.valueOr(input.width && input.height
                                               ? Size{*input.width, *input.height}
                                               : kUsualSize),
                              *input.rate);
        send(screen_.compose(views, decor), Clock::now() - context_.began, kNoticePeriod);
        if (provisional && plan_.isWatched())
            screen_.forgetFormat();
        lock.lock();
    }
}

void Sink::mixFrames(Lock &lock)
{
    const Rate rate = settleRate(lock);
    screen_.setFormat(*plan_.config.size, rate);
    const auto timeAt = [&](int64_t tick) {
        return Duration(gst_util_uint64_scale(tick, GST_SECOND * rate.seconds, rate.frames));
    };

    Clock::time_point zero = Clock::now();
    for (int64_t tick = 0;; tick++) {
        /* When the machine is too slow for the rate, frames are left out and time stays true. */
        while (plan_.realTime && Clock::now() > zero + timeAt(tick + 1) + 300ms)
            tick++;
        if (plan_.realTime ? !advanceByOne(lock, zero + timeAt(tick))
                           : !advanceTo(lock, timeAt(tick)))
            return;
        std::vector<TileView> views;
        for (const std::shared_ptr<Tile> &tile : tiles_)
            views.push_back(
                {tile->shown.buffer ? tile->shown.shared() : Frame(), tile->notice(), tile->plan});
        const Decor decor = decor_;
        changed_.notify_all();
        lock.unlock();
        send(screen_.compose(views, decor), timeAt(tick), timeAt(tick + 1) - timeAt(tick));
        lock.lock();
        /* The first frame loads the fonts and starts the encoder. */
        if (tick == 0)
            zero = Clock::now();
    }
}

/* The highest of the tiles'. A camera that has not spoken yet is taken at its config's word. */
Rate Sink::settleRate(Lock &lock)
{
    const auto heard = [&] {
        return finishing_ || std::ranges::all_of(tiles_, [](const auto &tile) {
                   return tile->isSettled() || tile->source->plan().live;
               });
    };
    if (plan_.realTime)
        changed_.wait_for(lock, 2s, heard);
    else
        changed_.wait(lock, heard);

    Rate highest = {0, 1};
    for (const std::shared_ptr<Tile> &held : tiles_) {
        const Tile &tile = *held;
        const GstVideoInfo *info = tile.waiting.empty() ? nullptr : &tile.waiting.front().info;
        const Rate rate = info && info->fps_n > 0 ? Rate{info->fps_n, info->fps_d}
                                                  : *tile.source->plan().config.rate;
        if (rate.value() > highest.value() && !tile.isDone())
            highest = rate;
    }
    return highest.frames > 0 ? highest : Rate();
}

/* Gives each tile the frame that covers the time. Returns false if all have ended before it. */
bool Sink::advanceTo(Lock &lock, Duration time)
{
    bool covered = false;
    /* They may be rearranged during a wait. */
    const Tiles tiles = tiles_;
    for (const std::shared_ptr<Tile> &held : tiles) {
        Tile &tile = *held;
        Frame &shown = tile.shown;
        const auto lasts = [&] {
            return shown.buffer && timeOf(shown) + durationOf(shown) > time + kRounding;
        };
        while (!lasts()) {
            changed_.wait(lock, [&] { return finishing_ || tile.isSettled(); });
            if (finishing_ || tile.isDone() ||
                (shown.buffer && timeOf(tile.waiting.front()) > time + kRounding))
                break;
            shown = tile.take();
            changed_.notify_all();
        }
        covered = covered || lasts() || !tile.isDone();
    }
    return (covered || tiles != tiles_) && !finishing_;
}

/* Gives each tile its next frame, if it has one when the time comes. Returns false at the end. */
bool Sink::advanceByOne(Lock &lock, Clock::time_point due)
{
    const auto isOver = [&] { return finishing_ || std::ranges::all_of(tiles_, &Tile::isDone); };
    if (changed_.wait_until(lock, due, isOver))
        return false;
    for (const std::shared_ptr<Tile> &tile : tiles_) {
        if (!tile->waiting.empty())
            tile->shown = tile->take();
    }
    return true;
}

void Sink::send(Frame frame, Duration time, Duration duration)
{
    if (!lastTime_ && opensLate())
        pipeline_.start();
    lastTime_ = lastTime_ ? std::max(time, *lastTime_ + kRounding) : time;
    GST_BUFFER_PTS(frame.buffer.get()) = lastTime_->count();
    GST_BUFFER_DURATION(frame.buffer.get()) = duration.count();
    reached_ = *lastTime_ + duration;
    inlet_.push(std::move(frame));
}

} // namespace nnpipe::app

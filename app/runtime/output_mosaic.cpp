/* How a sink with several tiles chooses their frames, and when it sends one of its own. */

#include <algorithm>

#include "app/runtime/output_pipeline.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* Some streams state their clock's rate for their frames'. */
constexpr double kHighestFollowedRate = 120;
/* For longer than this, an unchanged mosaic is one long frame, as it is in its inputs. */
constexpr Duration kLongestRepeat = 2s;

} // namespace

void OutputPipeline::mixFrames(Lock &lock)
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

    const Rate rate = highestRate();
    compositor_.setFormat(*plan_.config.size, rate);
    if (plan_.realTime)
        mixInRealTime(lock, rate);
    else
        mixByTimestamps(lock, rate);
}

/* A recording's caps cannot change, so a faster input shows only in the frames' times. */
void OutputPipeline::mixInRealTime(Lock &lock, Rate least)
{
    for (Clock::time_point due = Clock::now();;) {
        const double rate =
            std::max(least.value(), std::min(highestRate().value(), kHighestFollowedRate));
        const auto period = duration_cast<Duration>(std::chrono::duration<double>(1 / rate));
        /* When the machine is too slow for the rate, frames are left out and time stays true. */
        while (Clock::now() > due + period + 300ms)
            due += period;
        if (!advanceByOne(lock, due))
            return;
        const bool first = !lastTime_;
        sendMosaic(lock, due - context_.began, period);
        /* The first frame loads the fonts and starts the encoder. */
        due = first ? std::max(Clock::now(), due + period) : due + period;
    }
}

void OutputPipeline::mixByTimestamps(Lock &lock, Rate rate)
{
    const auto timeAt = [&](uint64_t tick) {
        return Duration(gst_util_uint64_scale(tick, GST_SECOND * rate.seconds, rate.frames));
    };
    for (uint64_t tick = 0; advanceTo(lock, timeAt(tick)); tick++) {
        const Duration time = timeAt(tick);
        sendMosaic(lock, time, timeAt(tick + 1) - time);
        if (const Duration next = nextChange(lock, time); next - timeAt(tick + 1) > kLongestRepeat)
            tick = gst_util_uint64_scale_ceil((next - kRounding).count(), rate.frames,
                                              GST_SECOND * rate.seconds) -
                   1;
    }
}

void OutputPipeline::sendMosaic(Lock &lock, Duration time, Duration duration)
{
    std::vector<TileView> views;
    for (const std::shared_ptr<Tile> &tile : tiles_)
        views.push_back(
            {tile->shown.buffer ? tile->shown.shared() : Frame(), tile->notice(), tile->plan});
    const OsdContent osdContent = osdContent_;
    changed_.notify_all();
    lock.unlock();
    send(compositor_.compose(views, osdContent), time, duration);
    lock.lock();
}

/* A camera that has not spoken yet is taken at its config's word. */
Rate OutputPipeline::highestRate() const
{
    Rate highest = {0, 1};
    for (const std::shared_ptr<Tile> &tile : tiles_) {
        const Rate rate = tile->rate.value_or(*tile->source->plan().config.rate);
        if (rate.value() > highest.value() && !tile->isDone())
            highest = rate;
    }
    return highest.frames > 0 ? highest : Rate();
}

/* Gives each tile the frame that covers the time. Returns false if all have ended before it. */
bool OutputPipeline::advanceTo(Lock &lock, Duration time)
{
    bool covered = false;
    /* They may be rearranged during a wait. */
    const Tiles tiles = tiles_;
    for (const std::shared_ptr<Tile> &held : tiles) {
        Tile &tile = *held;
        Frame &shown = tile.shown;
        const auto lasts = [&] {
            return shown.buffer && shown.time() + shown.duration() > time + kRounding;
        };
        while (!lasts()) {
            changed_.wait(lock, [&] { return finishing_ || tile.isSettled(); });
            if (finishing_ || tile.isDone() ||
                (shown.buffer && tile.waiting.front().time() > time + kRounding))
                break;
            shown = tile.take(context_);
            changed_.notify_all();
        }
        covered = covered || lasts() || !tile.isDone();
    }
    return (covered || tiles != tiles_) && !finishing_;
}

/* When a tile next gets another frame, or else when the last frames end. */
Duration OutputPipeline::nextChange(Lock &lock, Duration time)
{
    changed_.wait(lock,
                  [&] { return finishing_ || std::ranges::all_of(tiles_, &Tile::isSettled); });
    std::optional<Duration> next;
    Duration end = time;
    for (const std::shared_ptr<Tile> &tile : tiles_) {
        if (!tile->waiting.empty())
            next = std::min(next.value_or(Duration::max()), tile->waiting.front().time());
        if (tile->shown.buffer)
            end = std::max(end, tile->shown.time() + tile->shown.duration());
    }
    return next.value_or(end);
}

/* Gives each tile its next frame, if it has one when the time comes. Returns false at the end. */
bool OutputPipeline::advanceByOne(Lock &lock, Clock::time_point due)
{
    const auto isOver = [&] { return finishing_ || std::ranges::all_of(tiles_, &Tile::isDone); };
    if (changed_.wait_until(lock, due, isOver))
        return false;
    for (const std::shared_ptr<Tile> &tile : tiles_) {
        if (!tile->waiting.empty())
            tile->shown = tile->take(context_);
    }
    return true;
}

} // namespace nnpipe::app

#pragma once

#include <deque>

#include "app/rtsp/rtsp_stream.h"
#include "app/runtime/input_pipeline.h"
#include "app/runtime/mosaic_compositor.h"
#include "app/runtime/name_lock.h"
#include "app/runtime/sound_branch.h"
#include "base/unique_fd.h"

namespace nnpipe::app {

constexpr const char *kFileDeleted = "Its file has been deleted while it was being written.";

/* Containers round timestamps to this. */
constexpr Duration kRounding = std::chrono::milliseconds(1);

/*
 * One output. Flows queue their frames here, and its own thread makes the output's frames of them.
 * In real time it waits for no flow; otherwise it waits for all, and the result is the same on
 * every run.
 */
class OutputPipeline
{
public:
    /* One flow's place. Only the sink may touch it, but for the atomics. */
    struct Tile {
        const std::shared_ptr<const InputPipeline> source;
        FlowStats flowStats;

        TilePlan plan;
        std::deque<Frame> waiting;
        /* From its timestamps to the output's, if it joins one that is under way. */
        std::optional<Duration> offset;
        bool ended = false;
        std::atomic<bool> failed = false;
        /* Its flow is stopping, and must not wait for room. */
        bool released = false;
        /* Of its frames, once one has said. */
        std::optional<Rate> rate;
        /* In a mosaic. It belongs to the sink's thread. */
        Frame shown;

        bool isDone() const { return ended && waiting.empty(); }
        bool isSettled() const { return ended || !waiting.empty(); }
        Frame take(const Context &context);
        std::string notice() const;
    };

    using Tiles = std::vector<std::shared_ptr<Tile>>;

    /* Unless it `keepsEarlier` files, it replaces them. */
    OutputPipeline(SinkPlan plan, bool keepsEarlier, Context &context);
    ~OutputPipeline() { abort(); }

    /* After arrange(). */
    void start();

    /* These are thread-safe. There is a tile for each of the plan's, and any others are ended. */
    void arrange(const Tiles &tiles, const SinkPlan &plan, const std::string &title);
    /* It may wait, unless the tile's source is live or drops frames. */
    void accept(Tile &tile, Frame frame);
    void endTile(Tile &tile);
    /* The tile says so until it is replaced. If that is `forGood`, it ends too. */
    void failTile(Tile &tile, bool forGood);
    void releaseTile(Tile &tile);
    void showGauges(std::vector<Gauge> gauges);
    /* Ends the stream without waiting for more frames. */
    void finish();

    /* Stops at once, and takes no more frames. */
    void abort();

    /* Its tiles are those that it began with. */
    const SinkPlan &plan() const { return plan_; }
    const Pipeline &pipeline() const { return pipeline_; }
    /* Whether it has ended its stream, or is about to. */
    bool isFinishing();
    /* To its element, a closed window is an error. */
    bool wasClosed() const;
    bool hasFailed() const;
    /* Whether an endless output has kept a frame, or its own opening, waiting for too long. */
    bool isStalled() const;
    /* Fails one that is stalled, unless it only waits to be opened, as for a pipe's reader. */
    void failIfStalled();

private:
    using Lock = std::unique_lock<std::mutex>;

    /* An earlier recording is kept until there is a frame to replace it with. */
    bool opensLate() const { return plan_.config.kind == SinkKind::Recording; }

    void open(Duration origin);
    void tidyFiles();
    void run() noexcept;
    bool hasHadWholeInput();
    void passFrames(Lock &lock);
    void send(Frame frame, Duration time, Duration duration);

    /* These are in output_mosaic.cpp. */
    void mixFrames(Lock &lock);
    void mixInRealTime(Lock &lock, Rate least);
    void mixByTimestamps(Lock &lock, Rate rate);
    void sendMosaic(Lock &lock, Duration time, Duration duration);
    Rate highestRate() const;
    bool advanceTo(Lock &lock, Duration time);
    Duration nextChange(Lock &lock, Duration time);
    bool advanceByOne(Lock &lock, Clock::time_point due);

    const SinkPlan plan_;
    const bool keepsEarlier_;
    Context &context_;
    SoundBranch sound_;
    /* It exists while the pipeline plays. */
    std::unique_ptr<RtspStream> rtsp_;
    Pipeline pipeline_;
    FrameSrc frameSrc_;
    /* These belong to the thread while it runs. */
    MosaicCompositor compositor_;
    /* The time on the tiles' timeline that is zero in the output. */
    Duration origin_ = {};
    /* The single files that it writes, as far as it knows them. */
    std::vector<Path> files_;
    /* It tells a deleted recording from one that has been renamed. */
    UniqueFd recording_;
    std::vector<NameLock> nameLocks_;
    std::optional<Duration> lastTime_;
    std::atomic<bool> endedEmpty_ = false;
    /* The end of the last frame that was sent. */
    std::atomic<Duration> reached_ = Duration();
    /* Since when the thread has been waiting for the pipeline. kNever if it is not. */
    std::atomic<Clock::time_point> waitingSince_ = kNever;
    std::atomic<bool> opened_ = false;

    /* Guards the members below it. It is not held while a frame is made or sent. */
    std::mutex mutex_;
    std::condition_variable changed_;
    Tiles tiles_;
    OsdContent osdContent_;
    bool finishing_ = false;

    std::thread thread_;
};

} // namespace nnpipe::app

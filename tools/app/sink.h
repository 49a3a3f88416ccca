#pragma once

#include <deque>

#include "app/screen.h"
#include "app/source.h"

namespace nnpipe::app {

/*
 * One output. Flows queue their frames here, and its own thread makes the output's frames of them.
 * In real time it waits for no flow; otherwise it waits for all, and the result is the same on
 * every run.
 */
class Sink
{
public:
    Sink(const SinkPlan &plan, const std::string &title, Context &context);
    ~Sink() { abort(); }

    /* For each tile, before start(). */
    void connect(size_t tile, const Source &source, FlowMeter &meter);
    void start();

    /* These are thread-safe. accept() may wait, unless the tile's source drops frames. */
    void accept(size_t tile, Frame frame);
    void endTile(size_t tile, bool failed);
    void showGauges(std::vector<Gauge> gauges);
    /* Ends the stream without waiting for more frames. */
    void finish();

    /* Stops at once, and takes no more frames. */
    void abort();

    const SinkPlan &plan() const { return plan_; }
    const Pipeline &pipeline() const { return pipeline_; }
    /* To its element, a closed window is an error. */
    bool wasClosed() const;
    bool hasFailed() const;

private:
    struct Tile {
        const Source *source = nullptr;
        FlowMeter *meter = nullptr;
        std::deque<Frame> waiting;
        bool ended = false;
        bool failed = false;

        bool isDone() const { return ended && waiting.empty(); }
        bool isSettled() const { return ended || !waiting.empty(); }
        Frame take();
        std::string notice() const;
    };

    using Lock = std::unique_lock<std::mutex>;

    /* An earlier recording is kept until there is a frame to replace it with. */
    bool opensLate() const { return plan_.config.kind == SinkKind::Recording; }

    void run() noexcept;
    void passFrames(Lock &lock);
    void mixFrames(Lock &lock);
    Rate settleRate(Lock &lock);
    bool advanceTo(Lock &lock, Duration time, std::vector<TileView> &views);
    bool advanceByOne(Lock &lock, Clock::time_point due, std::vector<TileView> &views);
    void send(Frame frame, Duration time, Duration duration);

    const SinkPlan &plan_;
    Context &context_;
    Pipeline pipeline_;
    Inlet inlet_;
    /* These two belong to the thread. */
    Screen screen_;
    std::optional<Duration> lastTime_;
    std::atomic<bool> endedEmpty_ = false;

    /* Guards the members below it. It is not held while a frame is made or sent. */
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Tile> tiles_;
    std::vector<Gauge> gauges_;
    bool finishing_ = false;

    std::thread thread_;
};

} // namespace nnpipe::app

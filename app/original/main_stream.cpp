#include "app/original/main_stream.h"

#include "app/runtime/reorder_watch.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestWaitForAPacket = 10s;
constexpr Duration kPauseBeforeReconnecting = 1s;

struct Outcome {
    std::string reason;
    bool gaveVideo = false;
};

Outcome receiveOnce(const SourcePlan &source, OriginalRecorder &recorder, Context &context,
                    const std::stop_token &stop)
{
    std::atomic<uint64_t> frames = 0;
    const auto connection = std::make_shared<Connection>(context.now());
    PacketTap::Receiver receiver = recorder.receiver();
    receiver.take = [&frames, take = receiver.take](Packet packet) {
        frames += !packet.isSound;
        take(std::move(packet));
    };
    PacketTap tap(connection, std::move(receiver));

    Pipeline pipeline(fmt::format("main-stream-{}", source.label), context);
    const ElementList elements = source.original.value_or(OriginalPlan()).mainStream;
    GstElement *camera = pipeline.append({elements.front()}, nullptr);
    GstElement *parser = pipeline.append({elements.begin() + 1, elements.end()}, camera);
    tap.receiveSoundOf(camera);
    tap.watchVideoSink(
        pipeline, pipeline.append({{"fakesink", {{"sync", "false"}, {"async", "false"}}}}, parser));
    pipeline.configureElements(watchReordering);
    pipeline.shareClock(std::nullopt);
    pipeline.start();
    connection->offset = pipeline.baseTime() - context.began;

    for (uint64_t before = 0;; before = frames) {
        pipeline.wait(Clock::now() + kLongestWaitForAPacket, stop);
        if (const std::optional<Failure> failure = pipeline.failure())
            return {failure->text, frames > 0};
        if (pipeline.hasEnded() || stop.stop_requested() || frames == before)
            return {pipeline.hasEnded() ? "The stream ended." : "Nothing comes.", frames > 0};
    }
}

} // namespace

void receiveMainStream(const SourcePlan &source, OriginalRecorder &recorder, Context &context,
                       const std::stop_token &stop) noexcept
{
    for (std::string reported; !stop.stop_requested();) {
        Outcome outcome;
        try {
            outcome = receiveOnce(source, recorder, context, stop);
        } catch (const std::exception &error) {
            outcome.reason = error.what();
        }
        if (!stop.stop_requested() &&
            (std::exchange(reported, outcome.reason) != outcome.reason || outcome.gaveVideo))
            context.console.say(Level::Warning,
                                fmt::format("The main stream of the input '{}' gives no video, and "
                                            "is retried. {}",
                                            source.config.name, outcome.reason));
        recorder.trouble().note("Its main stream gives no video. " + outcome.reason);
        sleepUntil(Clock::now() + kPauseBeforeReconnecting, stop);
    }
}

} // namespace nnpipe::app

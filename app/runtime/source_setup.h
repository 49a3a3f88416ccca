#pragma once

#include "app/original/packet_tap.h"
#include "app/runtime/context.h"
#include "app/runtime/decode_limiter.h"
#include "app/runtime/pipeline.h"

/* How every source is opened, to be played or only checked, and what can then be asked of it. */
namespace nnpipe::app {

constexpr const char *kEndedWithNoFrame = "It ended before its first frame.";

struct SourceOptions {
    /* A damaged picture is then skipped, and does not end the stream. */
    bool live = false;
    /* If given, it is set to the time whenever data leaves the first element. */
    std::atomic<Clock::time_point> *lastData = nullptr;
    /* If given, it gets the packets before they are decoded. */
    PacketTap *tap = nullptr;
    /* If given, no more frames are decoded than it asks for. */
    const FrameDemand *demand = nullptr;
};

/* Fills an empty pipeline, which then has to be started. Throws if an element cannot be made. */
void openSource(Pipeline &pipeline, const ElementList &elements, Pipeline::Receiver receiver,
                const SourceOptions &options = {});

/*
 * Plays a source up to its first frame, at which `inspect` is called on a streaming thread. Returns
 * why it gave none. A timeout or a stop is no failure.
 */
std::optional<Failure>
decodeFirstFrame(const ElementList &elements, Duration timeout, const std::stop_token &stop,
                 const std::function<void(const Pipeline &, const Frame &)> &inspect = {});

/* Whether the video is the body of one HTTP response that states its length. */
bool isDownload(const Pipeline &pipeline);
/* Whether that server also offers any part of it, as only one with a file can. */
bool isSeekableDownload(const Pipeline &pipeline);
/* Whether it comes by HLS or DASH. */
bool isPlaylist(const Pipeline &pipeline);
/* The duration that a finished playlist or an RTSP server states. A live stream has none. */
std::optional<Duration> lengthOnDemand(const Pipeline &pipeline);

/*
 * Whether a demuxer has stopped without giving any stream. decodebin swallows the error of one that
 * fails while it is still being added, and then waits for ever.
 */
bool hasDemuxerGivenUp(const Pipeline &pipeline);
constexpr const char *kFoundNoStream = "No stream can be found in it.";

} // namespace nnpipe::app

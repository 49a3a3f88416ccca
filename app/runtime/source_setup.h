#pragma once

#include "app/runtime/context.h"
#include "app/runtime/pipeline.h"

/* What the app sets on the elements of an input, and asks of them. */
namespace nnpipe::app {

/* Any data from the source shows that it is alive, even if nothing can be decoded yet. */
void watchForData(GstElement *element, std::atomic<Clock::time_point> &lastSign);

void configureSourceElement(GstElement *element);
void configureLiveSourceElement(GstElement *element);

/* For an rtspsrc. Each other stream would take its own sockets and threads. */
void selectOnlyVideo(GstElement *source);

/* Whether the video is the body of one HTTP response that states its length. */
bool isDownload(const Pipeline &pipeline);
/* Whether that server also offers any part of it, as only one with a file can. */
bool isSeekableDownload(const Pipeline &pipeline);
/* Whether it comes by HLS or DASH. */
bool isPlaylist(const Pipeline &pipeline);
/* The duration that a finished playlist or an RTSP server states. A live stream has none. */
std::optional<Duration> lengthOnDemand(const Pipeline &pipeline);

} // namespace nnpipe::app

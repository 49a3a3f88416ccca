#pragma once

#include <optional>

#include "base/files.h"
#include "gst/common/handles.h"
#include "integrity/frame_counter.h"

/* Where the frames that pass a pad come from, and where they lie in that video. */
namespace nnpipe {

/* The local file that the elements before this sink pad read, or that this source pad's element
 * does. Empty if there is none. */
Path localFileAt(GstPad *pad);

/* Nothing unless it is in time. */
std::optional<GstSegment> segmentAt(GstPad *pad);

/* Nothing for a frame that has no time, or that lies outside of what is to be shown. */
std::optional<FrameCounter::Time> streamTimeAt(GstPad *pad, GstBuffer *frame);

/*
 * The video's duration: the file's duration, or the end of the segment if that is earlier. Nothing
 * if it is unknown.
 */
std::optional<FrameCounter::Time> durationAt(GstPad *pad);

/* What a playlist's demuxer or an rtspsrc has been told. A live stream has no length. */
std::optional<FrameCounter::Time> statedLengthOf(GstElement *element);

} // namespace nnpipe

#pragma once

#include "base/error.h"
#include "gst/common/handles.h"
#include "integrity/frame_counter.h"

namespace nnpipe {

/*
 * Tells an element at the end of a stream whether the local file that it came from was whole. It
 * belongs to the streaming thread.
 */
class SourceFileCheck
{
public:
    /* Has the decoders of the element's pipeline counted from now on. Call it before they start. */
    static void prepare(GstElement *element);

    explicit SourceFileCheck(GstPad *sink) : sink_(sink) {}

    void noteFrame(GstBuffer *frame);
    /* After a seek, the number of frames says nothing. */
    void noteSeek() { file_.clear(); }
    void noteNewStream();
    /* Throws if frames are missing. Those dropped to keep up with a display count only if asked. */
    void finish(bool needsEveryFrame, const MessageCallback &warn);

private:
    ObjectPtr<GstElement> findDecoder() const;

    GstPad *sink_;
    bool asked_ = false;
    std::filesystem::path file_;
    /* Of the frames that arrive, for a video that has no decoder in this pipeline. */
    std::optional<FrameCounter::Time> duration_;
    FrameCounter counter_;
    uint64_t earlierStreams_ = 0;
};

} // namespace nnpipe

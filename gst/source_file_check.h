#pragma once

#include "handles.h"
#include "integrity/frame_census.h"

namespace nnpipe {

/*
 * Tells at the end of a stream whether the local file that it came from was whole. An element
 * cannot watch the decoder as SourceAudit does, so this has only the file's structure and the
 * frames that arrive. It belongs to the streaming thread.
 */
class SourceFileCheck
{
public:
    explicit SourceFileCheck(GstPad *sink) : sink_(sink) {}

    void noteFrame(const GstSegment &segment, GstBuffer *frame);
    /* After a seek, the number of frames says nothing. */
    void noteSeek() { file_.reset(); }
    void noteNewStream();
    /* Throws if frames are missing. */
    void finish();

private:
    void findFile();

    GstPad *sink_;
    bool asked_ = false;
    std::optional<std::filesystem::path> file_;
    std::optional<FrameCensus::Time> duration_;
    FrameCensus census_;
};

} // namespace nnpipe

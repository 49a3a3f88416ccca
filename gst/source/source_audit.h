#pragma once

#include <list>
#include <mutex>

#include "gst/common/handles.h"
#include "integrity/frame_counter.h"

namespace nnpipe {

/*
 * Watches the source and the video decoder of a pipeline that plays a file once, to tell at its end
 * whether the file was whole. The pipeline has to be stopped before this is destroyed.
 */
class SourceAudit
{
public:
    /* A pipeline that has an audit as its data under this key needs no SourceFileCheck. */
    static constexpr const char *kKey = "nnpipe-source-audit";

    /* Before the pipeline starts. */
    explicit SourceAudit(GstElement *pipeline);

    /*
     * When the pipeline has ended or failed, and is not stopped yet. It is thread-safe. The
     * pipeline posts a warning if the file has more video tracks than the one that was read, or
     * begins between keyframes.
     */
    std::optional<FrameCounter::Loss> findLoss();
    /* The part of that which shows as soon as the file of a picture has given its frame. */
    std::optional<FrameCounter::Loss> findPictureLoss();

private:
    void watch(GstElement *element);
    void noteSource(GstPadProbeInfo *probe);
    ContainerState examineContainer();
    bool hasCutPicture() const;
    /* The text follows the name of the file. */
    void warn(const std::string &text) const;

    GstElement *const pipeline_;
    /* Guards the members below it. */
    std::mutex mutex_;
    /* With more than one, bytes cannot be matched with frames. */
    std::list<ObjectPtr<GstElement>> sources_;
    std::list<ObjectPtr<GstElement>> decoders_;
    ObjectPtr<GstElement> playlistDemuxer_;
    ContainerScan scan_;
    /* The end of the bytes that have been seen, and whether the source has said that it is. */
    uint64_t furthest_ = 0;
    bool sourceEnded_ = false;
};

} // namespace nnpipe

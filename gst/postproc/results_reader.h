#pragma once

#include <atomic>

#include <gst/video/video.h>

#include "gst/meta/metas.h"
#include "results/result_builder.h"
#include "schedule/stream_clock.h"

namespace nnpipe {

/* A buffer's meta, placed in the frame that the caps describe. It is empty if that cannot be done.
 */
template <typename Payload>
MetaPayload<Payload> readPlaced(const GstVideoInfo &info, GstBuffer *buffer);

/*
 * The first step of nnpostproc. It gives each frame's results, whether they come from a model's
 * outputs, from earlier elements or from the application. It belongs to the streaming thread.
 */
class ResultsReader
{
public:
    /* What the elements before this one have said of themselves. Any thread may set these. */
    struct Upstream {
        std::atomic<bool> hasModel = false;
        std::atomic<bool> hasPostproc = false;
        /* Whether that nnpostproc has left its drawing to this one. */
        std::atomic<bool> leavesDrawing = false;
    };

    struct Frame {
        FrameResults results;
        FrameStamp stamp;
        /* Where the results' frame lies in the buffer's. */
        Box place;
    };

    ResultsReader(std::string element, Upstream &upstream, ResultBuilder &resultBuilder,
                  MessageCallback warn)
        : element_(std::move(element)), upstream_(upstream), resultBuilder_(resultBuilder),
          warn_(std::move(warn))
    {
    }

    Frame read(const GstVideoInfo &info, GstBuffer *buffer);
    void beginEpoch() { clock_.beginEpoch(); }
    /* At the end of the stream. It throws if `blur` has never had anything to act on. */
    void finish();

private:
    Frame takeGiven(const GstVideoInfo &info, GstBuffer *buffer);
    Frame decode(const MetaPayload<InferenceMetaData> &inference,
                 const MetaPayload<FrameResults> &earlier);
    void noteApplication(const FrameResults &results);
    std::string describeNothingGiven() const;
    [[noreturn]] void refuseFrame(const char *found) const;
    [[noreturn]] void refuseLoss() const;

    const std::string element_;
    Upstream &upstream_;
    ResultBuilder &resultBuilder_;
    const MessageCallback warn_;
    /* For frames that no nnpreproc has stamped. */
    StreamClock clock_;
    /* Whether any frame has had results, and how many came before the first that did. */
    bool hasHadResults_ = false;
    uint64_t framesWithout_ = 0;
};

} // namespace nnpipe

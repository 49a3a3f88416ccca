#pragma once

#include <atomic>
#include <mutex>

#include "draw/overlay.h"
#include "gst/common/frame_converter.h"
#include "gst/common/transform_core.h"
#include "gst/meta/metas.h"
#include "gst/postproc/publisher.h"
#include "gst/postproc/results_reader.h"
#include "gst/source/source_file_check.h"
#include "privacy/privacy_mask.h"
#include "results/application_tracker.h"
#include "zones/zone_analytics.h"

namespace nnpipe {

/*
 * The state and behaviour of nnpostproc. A frame goes through accept(), and then through either
 * drawInPlace() or convertAndDraw().
 */
class PostprocCore final : public TransformCore
{
public:
    explicit PostprocCore(GstBaseTransform *transform)
        : TransformCore(transform, Section::Postprocess)
    {
    }

    bool setCaps(GstCaps *input, GstCaps *output);
    bool converts() const { return converter_ != nullptr; }

    /* Decodes and publishes, and puts the results on the frame in place of the tensors. */
    void accept(BufferPtr &frame);
    void drawInPlace(GstBuffer *frame);
    void convertAndDraw(GstBuffer *input, GstBuffer *output);

    /* Takes another element's meta to a converted frame. Returns true if a plain copy will do. */
    bool carryMeta(GstBuffer *output, GstMeta *meta, GstBuffer *input);

    /* These may be called on any thread. */
    void setInterrupted(bool interrupted);
    void reopenResults();
    void resetCounts();

private:
    /* What exists only between start() and stop(). */
    struct Run {
        Run(PostprocCore &core, const PostprocessSettings &own, const MessageCallback &warn);

        ResultBuilder resultBuilder;
        ResultsReader reader;
        PrivacyMask privacy;
        ApplicationTracker tracker;
        ZoneAnalytics zones;
        Publisher publisher;
        SourceFileCheck sourceFile;
        /* Made on first use, since loading fonts takes time. */
        std::unique_ptr<Overlay> overlay;
        MemoryPool frameCopies;
        /* The labels against which the zones and lines have been checked. */
        std::optional<std::vector<std::shared_ptr<const Labels>>> validated;
    };

    void start() override;
    void stop() override;
    void notice(GstEvent *event) override;
    bool absorbs(GstEvent *event) const override;
    bool answer(GstQuery *query) override;

    void applyChanges();
    void lookAhead();
    bool drawsHere() const;
    float opacity() const;
    void hide(GstBuffer *buffer, const ResultsReader::Frame &found);
    void count(const FrameStamp &stamp, FrameResults &results);
    void unshare(GstBuffer *frame);
    void draw(const VideoFrame &frame, const Rect &bounds,
              const MetaPayload<FrameResults> &results);
    void finishFrame();
    void addStats(GstStructure *stats) const override;

    ResultsReader::Upstream upstream_;
    std::atomic<uint64_t> copies_ = 0;
    std::atomic<uint64_t> conversions_ = 0;
    /* The source is not live, and its results are published or counted. */
    std::atomic<bool> needsEveryFrame_ = false;

    /* Guards own_, and the pointer run_ against other threads than the streaming one. */
    mutable std::mutex mutex_;
    PostprocessSettings own_;
    std::unique_ptr<Run> run_;

    /* These belong to the streaming thread. */
    GstVideoInfo input_ = {};
    GstVideoInfo output_ = {};
    std::unique_ptr<FrameConverter> converter_;
    std::shared_ptr<const BorderingScalers> scalers_;
    bool last_ = true;
    bool drawsFrame_ = false;
    Clock::time_point began_;
};

} // namespace nnpipe

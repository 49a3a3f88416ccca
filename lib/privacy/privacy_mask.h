#pragma once

#include <deque>
#include <functional>
#include <map>

#include "privacy/blur_check.h"
#include "privacy/box_memory.h"
#include "privacy/reference_frame.h"

namespace nnpipe {

/*
 * Applies `blur` to one stream. A pixel stays clear only if each detector that could find something
 * to hide in it has examined it, in this frame or in an earlier one that shows the same there. One
 * thread may use it at a time.
 */
class PrivacyMask
{
public:
    struct Frame {
        /* Each maps the pixels. `write` may move them, and is called only to change some. */
        std::function<Image()> read;
        std::function<Image()> write;
        /* In the image's pixels: the frame, and where the results' frame lies. */
        Rect bounds;
        Box place;
        /* What others have marked on the frame, in its own pixels. The results need not have it. */
        std::vector<Detection> regions;
    };

    /* What stays covered because of earlier frames. A later mask can go on with it. */
    struct History {
        FrameStamp last;
        Box lastPlace;
        /* When a frame last had only the results of another. */
        std::optional<StreamTime> carriedAt;
        BoxMemory objects;
        /* Detections that a later model should have examined, and has not. */
        BoxMemory regions;
    };

    explicit PrivacyMask(MessageCallback warn,
                         std::shared_ptr<History> history = std::make_shared<History>())
        : validator_(std::move(warn)), history_(std::move(history))
    {
    }

    /*
     * If set, a skipped frame is replaced by the last examined one, instead of having its changed
     * parts blurred, where a later model could find nothing. This applies only with a single
     * detector.
     */
    void setRepeatsFrames(bool repeats) { repeatsFrames_ = repeats; }

    /* Throws if the setting can hide nothing. */
    void apply(const Setting<ClassFilter> &setting, const FrameResults &results,
               const FrameStamp &stamp, const Frame &frame);

private:
    struct Reference {
        std::weak_ptr<const void> frameToken;
        std::shared_ptr<const ReferenceFrame> pixels;
    };
    /* Oldest first. */
    using References = std::deque<Reference>;

    /* What one frame needs, in the image's pixels. */
    struct Plan;

    void keepReferences(const FrameResults &results, const std::vector<size_t> &detectors,
                        const Frame &frame);
    void addDetector(size_t index, const FrameResults &results, Plan &plan);
    static void addTarget(const DetectorCoverage &coverage, const DetectorCoverage::Target &target,
                          const Transform &toImage, const References &references, Plan &plan);

    BlurValidator validator_;
    bool repeatsFrames_ = false;
    std::shared_ptr<History> history_;
    /* For each detector, by its place among the coverages. */
    std::map<size_t, References> references_;
    std::map<size_t, std::weak_ptr<const InferenceRecord>> lastRecords_;
    MemoryPool pool_;
};

} // namespace nnpipe

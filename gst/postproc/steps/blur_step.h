#pragma once

#include "gst/meta/region_metas.h"
#include "gst/postproc/step.h"
#include "gst/source/upstream.h"
#include "privacy/privacy_mask.h"

namespace nnpipe {

/* Applies `blur` to the input's pixels, whatever `draw` says, so no output can miss it. */
class BlurStep final : public Step
{
public:
    explicit BlurStep(StepContext &context) : Step(context), mask_(context.warn) {}

    void process(StepFrame &frame) override
    {
        if (!settings().blurs())
            return;
        if (!frame.results.coverages.empty())
            refuseRotatedVideo();
        mask_.setRepeatsFrames(context().downstream.feedsModel);
        const Rect bounds = Placement::of(frame.info, frame.buffer).frame;
        mask_.apply(
            settings().blur, frame.results, frame.stamp,
            {.read = [&] { return frame.pixels.read().image(); },
             .write = [&] { return frame.pixels.write().image(); },
             .bounds = bounds,
             .place = frame.placeInImage(),
             .regions = readRegions(frame.buffer, bounds.size(), settings().labels->get())});
        frame.pixels.unmap();
    }

private:
    void refuseRotatedVideo() const
    {
        if (const std::string rotation = pendingRotation(context().element); !rotation.empty())
            throw Error(
                ErrorKind::Pipeline,
                "{} cannot blur: the video is stored on its side or upside down ({}), where a "
                "model misses people. Put 'videoflip video-direction=auto' before nnpreproc.",
                context().name, rotation);
    }

    PrivacyMask mask_;
};

} // namespace nnpipe

#pragma once

#include <utility>

#include "gst/meta/region_metas.h"
#include "gst/meta/region_watch.h"
#include "gst/postproc/step.h"
#include "gst/postproc/unread_blur.h"
#include "privacy/privacy_mask.h"

namespace nnpipe {

/* Applies `blur` to the input's pixels, whatever `draw` says, so no output can miss it. */
class BlurStep final : public Step
{
public:
    explicit BlurStep(StepContext &context) : Step(context), mask_(context.warn, stream().blurred)
    {
    }

    void process(StepFrame &frame) override
    {
        if (!std::exchange(hasBegun_, true) && !settings().blur)
            refuseUnreadBlur(context().element);
        if (!settings().blurs())
            return;
        std::ranges::for_each(lostRegionsOf(frame.buffer),
                              [&](auto &lost) { refuseIfHidden(lost); });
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
    void refuseIfHidden(const LostRegion &lost) const
    {
        const Labels *labels = settings().labels->get();
        const bool labelled = labels && lost.classId < std::ssize(labels->names) &&
                              std::ranges::count(labels->names, lost.label) == 0;
        if (settings().blur->matches(lost.classId, lost.label) ||
            (labelled && settings().blur->matches(lost.classId, labels->names[lost.classId])))
            throw Error(ErrorKind::Pipeline,
                        "{} cannot blur the region '{}', since {} has dropped it. Attach the "
                        "regions after that element, or move it behind {}.",
                        context().name, lost.label, lost.element, context().name);
    }

    PrivacyMask mask_;
    bool hasBegun_ = false;
};

} // namespace nnpipe

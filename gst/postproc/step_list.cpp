#include "gst/postproc/steps/attach_step.h"
#include "gst/postproc/steps/blur_step.h"
#include "gst/postproc/steps/decode_step.h"
#include "gst/postproc/steps/draw_steps.h"
#include "gst/postproc/steps/filter_step.h"
#include "gst/postproc/steps/gallery_step.h"
#include "gst/postproc/steps/given_step.h"
#include "gst/postproc/steps/ground_step.h"
#include "gst/postproc/steps/identity_step.h"
#include "gst/postproc/steps/merge_step.h"
#include "gst/postproc/steps/publish_step.h"
#include "gst/postproc/steps/script_step.h"
#include "gst/postproc/steps/source_check_step.h"
#include "gst/postproc/steps/text_vote_step.h"
#include "gst/postproc/steps/track_step.h"
#include "gst/postproc/steps/trail_step.h"
#include "gst/postproc/steps/zone_step.h"

namespace nnpipe {

StepList makeSteps(StepContext &context)
{
    StepList steps;
    /* These fill the frame's feeds. With no model before the element, the first does nothing. */
    steps.push_back(std::make_unique<DecodeStep>(context));
    steps.push_back(std::make_unique<GivenStep>(context));

    /* These work on the feeds. */
    steps.push_back(std::make_unique<FilterStep>(context));
    steps.push_back(std::make_unique<TrackStep>(context));
    steps.push_back(std::make_unique<MergeStep>(context));

    /* These work on the merged results. A script comes last, so that it sees what is final. */
    steps.push_back(std::make_unique<IdentityStep>(context));
    steps.push_back(std::make_unique<GalleryStep>(context));
    steps.push_back(std::make_unique<TextVoteStep>(context));
    steps.push_back(std::make_unique<ScriptStep>(context));

    /* From here on, the frame's results are complete. Blurring must come before any output. */
    steps.push_back(std::make_unique<BlurStep>(context));
    steps.push_back(std::make_unique<TrailStep>(context));
    steps.push_back(std::make_unique<GroundStep>(context));
    steps.push_back(std::make_unique<ZoneStep>(context));
    steps.push_back(std::make_unique<SourceCheckStep>(context));
    steps.push_back(std::make_unique<PublishStep>(context));
    steps.push_back(std::make_unique<AttachStep>(context));

    /* The frame is converted here, if the sink needs that. */
    steps.push_back(std::make_unique<LayoutStep>(context));
    steps.push_back(std::make_unique<RenderStep>(context));
    return steps;
}

} // namespace nnpipe

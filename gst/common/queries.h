#pragma once

#include <memory>

#include <gst/gst.h>

#include "schedule/model_slot.h"

/*
 * How the elements find each other. The queries are not serialized, so they cross queues and
 * converters at once, and no caps depend on them.
 */
namespace nnpipe {

/* What the elements of a model stage learn of each other. The query ends at an nnpreproc or
 * nnpostproc. */
struct ModelQuery {
    /* From the first nninfer. It has no model while that is not running. */
    std::shared_ptr<ModelSlot> modelSlot;
    PreprocessSettings preprocess;
    /* nnpostproc's own settings, which may name the family and so the usual pre-processing. */
    PostprocessSettings postprocess;
    /* The name of the nnpreproc or nnpostproc at which the query ended. */
    std::string lastElement;
    /* Whether an nnpostproc after that one wants track ids. */
    bool laterTracks = false;
    /* The first `counts-file` of that nnpostproc and those after it. */
    std::string countsFile;

    static ModelQuery ask(GstPad *pad);
    /* The answer to fill in, or null if this is another query. */
    static ModelQuery *of(GstQuery *query);
};

/* What an nnpostproc and the next one tell each other. */
struct DownstreamQuery {
    /* From the earlier one: it will not draw if there is an answer. */
    bool leavesDrawing = false;
    bool answered = false;
    /* From the later one: it, or one after it, wants track ids. */
    bool wantsTracking = false;
    /* Also from the later one: it, or one after it, blurs, or has zones or lines. */
    bool blurs = false;
    bool counts = false;
    /* And their first `counts-file`, and each `blur` that has a `blur-threshold`. */
    std::string countsFile;
    std::vector<BlurDemand> blurDemands;
    /* From a later nnpreproc: its model takes the whole frame. */
    bool feedsModel = false;

    static DownstreamQuery ask(GstPad *source, bool leavesDrawing);
    /* The answer to fill in, or null if this is another query. */
    static DownstreamQuery *of(GstQuery *query);
};

} // namespace nnpipe

#pragma once

#include "app/plan/plan.h"
#include "zones/point_layouts.h"

/* How the counts files of an input follow edits of its flows. */
namespace nnpipe::app {

/*
 * For each of the inference pipeline's counts files that does not exist yet. A default one takes
 * over that of a flow which is gone and had a model in common. One that the user has named takes
 * over the default. Flows that come to share their models go on from the counts that began first.
 * Returns whether a default file has got other counts.
 */
bool takeOverDefaultCounts(const InferencePlan &inference);
/* Whether that would give it other counts, so that a running pipeline cannot simply go on. */
bool hasCountsToTakeOver(const InferencePlan &inference);
/* For a pipeline that goes on, whose flows may have changed. */
void noteFlowsOfCounts(const InferencePlan &inference);

/* The frame sizes that the points and areas of a source's flows refer to, now or earlier. */
struct KnownShapes {
    KnownDrawings drawings;
    std::vector<DrawnArea> areas;
};

KnownShapes shapesKnownTo(const InferencePlan &inference);

} // namespace nnpipe::app

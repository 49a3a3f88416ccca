#pragma once

#include <string>
#include <vector>

#include <gst/gst.h>

/*
 * Stock elements harm region metas. Some drop the regions, those that move one drop its
 * parameters, and before GStreamer 1.28 scalers ignore their own borders.
 */
namespace nnpipe {

/* Repairs that in an element's pipeline, and notes on the frames which regions were dropped. */
void watchRegions(GstElement *element);

/* A kind of region that the application or another element attached, and that did not get through.
 */
struct LostRegion {
    /* The name of the element that dropped it. */
    std::string element;
    std::string label;
    /* 0 if it stated none, as for a region that arrives. */
    int classId = 0;

    bool operator==(const LostRegion &) const = default;
};

std::vector<LostRegion> lostRegionsOf(GstBuffer *frame);

} // namespace nnpipe

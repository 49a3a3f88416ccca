#pragma once

#include <vector>

#include <gmock/gmock.h>
#include <gst/video/video.h>

#include "base/handle.h"
#include "core/geometry.h"
#include "nnpipe/nnpipe.h"

/* Reads frames as an application does. */
namespace nnpipe::test {

using ResultsPtr = Handle<NnpipeResults, nnpipe_results_unref>;
using Region = GstVideoRegionOfInterestMeta;

MATCHER_P(Near, rect, "")
{
    const Box wanted = Box::of(rect);
    *result_listener << arg.x1 << ", " << arg.y1 << ", " << arg.x2 << ", " << arg.y2;
    return std::max({std::abs(arg.x1 - wanted.x1), std::abs(arg.y1 - wanted.y1),
                     std::abs(arg.x2 - wanted.x2), std::abs(arg.y2 - wanted.y2)}) <= 4;
}

inline ResultsPtr resultsOn(GstBuffer *frame)
{
    return ResultsPtr(nnpipe_results_from_buffer(frame));
}

inline std::vector<Box> boxesIn(NnpipeResults *results)
{
    std::vector<Box> boxes(nnpipe_results_get_n_detections(results));
    for (guint i = 0; i < boxes.size(); i++)
        nnpipe_detection_get_box(nnpipe_results_get_detection(results, i), &boxes[i].x1,
                                 &boxes[i].y1, &boxes[i].x2, &boxes[i].y2);
    return boxes;
}

inline Box extentOf(NnpipeArray *array)
{
    Box extent;
    nnpipe_array_get_extent(array, &extent.x1, &extent.y1, &extent.x2, &extent.y2);
    return extent;
}

template <typename T>
std::vector<T> valuesOf(NnpipeArray *array)
{
    gsize size = 0;
    const auto *first = static_cast<const T *>(nnpipe_array_get_data(array, &size));
    const std::span values(first, size / sizeof(T));
    return {values.begin(), values.end()};
}

inline std::vector<Region *> regionsOn(GstBuffer *frame)
{
    std::vector<Region *> regions;
    gpointer state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(
               frame, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))
        regions.push_back(reinterpret_cast<Region *>(meta));
    return regions;
}

inline std::vector<Box> regionBoxesOn(GstBuffer *frame)
{
    std::vector<Box> boxes;
    for (const Region *region : regionsOn(frame))
        boxes.push_back(Box::of(Rect(region->x, region->y, region->w, region->h)));
    return boxes;
}

} // namespace nnpipe::test

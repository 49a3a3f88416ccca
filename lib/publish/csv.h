#pragma once

#include <string>
#include <string_view>

#include "core/results.h"

namespace nnpipe {

/* Whether results that go there are CSV. */
bool isCsvName(std::string_view destination);

/* Later versions only add columns at the end. */
constexpr std::string_view kCsvHeader =
    "stream,frame,time_s,model,class_id,label,score,x1,y1,x2,y2,track_id,"
    "picture,time,status,index,parent_index,keypoints,polygons,values,event,zone,direction,tags,"
    "text,attributes,event_id,ground_x,ground_y,speed,snapshot,clip\n";

/*
 * A row for each thing that the models found, or for each event and answer. Each has its line end.
 * It is the same in every locale.
 */
std::string predictionsAsCsv(const FrameResults &results);
std::string eventsAsCsv(const FrameResults &results);

/* Whether a line with no line end has a cell for every column. */
bool isWholeCsvRow(std::string_view line);

} // namespace nnpipe

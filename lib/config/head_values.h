#pragma once

#include "config/value.h"

/* Readers for the settings that spell out a detector's head. */
namespace nnpipe {

ColumnPlan readColumns(const Value &value);

/* Numbers in any grouping, or a file of them. */
Anchors readAnchors(const Value &value);

/* As in "17x3". */
KeypointShape readKeypointShape(const Value &value);

/* A name, pairs such as "0-1, 1-2", or a JeVois skeleton file. */
Skeleton readSkeleton(const Value &value);

/* A class id, first, last or none. */
int readBackground(const Value &value);

} // namespace nnpipe

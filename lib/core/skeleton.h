#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace nnpipe {

/* Pairs of keypoints that are joined by a line, counted from 0. */
using Skeleton = std::vector<std::pair<size_t, size_t>>;

/* COCO's 17 joints of a body. */
Skeleton bodySkeleton();
/* The wrist and then four joints for each finger, from the thumb. */
Skeleton handSkeleton();

/* The skeleton that this many keypoints usually have. It is empty if there is none. */
Skeleton usualSkeleton(size_t keypoints);

} // namespace nnpipe

#include "core/skeleton.h"

namespace nnpipe {

namespace {

constexpr size_t kBodyJoints = 17;
constexpr size_t kHandJoints = 21;
constexpr size_t kFingerJoints = 4;

} // namespace

Skeleton bodySkeleton()
{
    /* After the nose come left and right of: eye, ear, shoulder, elbow, wrist, hip, knee, ankle. */
    Skeleton links = {{0, 1}, {0, 2}, {5, 6}, {11, 12}};
    for (const auto &[from, to] : Skeleton{{1, 3}, {5, 7}, {7, 9}, {5, 11}, {11, 13}, {13, 15}}) {
        links.emplace_back(from, to);
        links.emplace_back(from + 1, to + 1);
    }
    return links;
}

Skeleton handSkeleton()
{
    Skeleton links;
    for (size_t joint = 1; joint < kHandJoints; joint++)
        links.emplace_back(joint % kFingerJoints == 1 ? 0 : joint - 1, joint);
    return links;
}

Skeleton usualSkeleton(size_t keypoints)
{
    return keypoints == kBodyJoints   ? bodySkeleton()
           : keypoints == kHandJoints ? handSkeleton()
                                      : Skeleton();
}

} // namespace nnpipe

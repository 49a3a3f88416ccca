#pragma once

namespace nnpipe {

/* The enumerators are in the order of their spellings in the key table. */
enum class Task {
    Detection,
    Classification,
    Segmentation,
    Pose,
    InstanceSegmentation,
    OrientedDetection,
    Landmarks,
    Depth,
    Embedding,
    Raw,
    Text,
};

constexpr bool givesDetections(Task task)
{
    return task == Task::Detection || task == Task::Pose || task == Task::InstanceSegmentation ||
           task == Task::OrientedDetection || task == Task::Landmarks;
}

} // namespace nnpipe

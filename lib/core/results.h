#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/geometry.h"
#include "core/skeleton.h"
#include "core/tensor.h"

namespace nnpipe {

/* Which class a result is, and which model said so. */
struct Category {
    std::string model;
    int classId = 0;
    /* Empty where the class has no name. */
    std::string label;
};

struct Keypoint {
    Point position;
    float score = 0;
};

/* A class id for each cell of a grid that lies over the frame. */
struct ClassMap {
    Size size;
    std::vector<uint16_t> ids;
    /* Where the whole grid lies. With a letterbox it is larger than the frame. */
    Box extent;
    /* The part of the frame for which the grid holds. */
    Box seen;
    /* The id that is not drawn. It may be one that no cell has. */
    int background = 0;
};

using Polygon = std::vector<Point>;

struct Detection {
    Category category;
    float score = 0;
    Box box;
    std::vector<Keypoint> keypoints;
    /* Null if the keypoints are not linked. */
    std::shared_ptr<const Skeleton> skeleton;
    /* The four corners of an oriented box, in order around it. Otherwise empty. */
    Polygon corners;
    /* An instance's mask, whose cells are its class or the background, and that mask's outlines. */
    std::shared_ptr<const ClassMap> mask;
    std::vector<Polygon> polygons;
};

struct Classification {
    Category category;
    float score = 0;
};

struct Segment {
    Category category;
    /* Of the picture, without padding. */
    float share = 0;
    bool background = false;
};

/* A model's own value for each cell of a grid that lies over the frame, as ClassMap's does. */
struct DepthMap {
    std::string model;
    Size size;
    std::vector<float> values;
    Box extent;
    Box seen;
    /* Of the picture, without padding. */
    float least = 0;
    float most = 0;
    float mean = 0;
};

/* An output that is passed on as it is. */
struct RawOutput {
    std::string model;
    Tensor tensor;
};

struct Embedding {
    std::string model;
    /* Of length 1. */
    std::vector<float> values;
};

/* Failed means that a model gave nothing for this frame. Other models' results still count. */
enum class Status { Inferred, Failed };

/*
 * What the models so far found in one frame, in that frame's pixels and best first. A list is
 * absent when no model of its kind ran.
 */
struct Results {
    Size frame;
    std::optional<std::vector<Detection>> detections;
    std::optional<std::vector<Classification>> classifications;
    std::optional<std::vector<Segment>> segments;
    std::vector<std::shared_ptr<const ClassMap>> classMaps;
    std::vector<std::shared_ptr<const DepthMap>> depthMaps;
    std::vector<Embedding> embeddings;
    std::vector<RawOutput> tensors;
    Status status = Status::Inferred;

    /* The same results in a frame of another size, in which the old frame lies at `place`. */
    Results movedTo(Size newFrame, const Box &place) const;
};

} // namespace nnpipe

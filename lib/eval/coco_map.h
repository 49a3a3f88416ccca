#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace nnpipe {

/* A true box or a detection, as COCO's files have them. */
struct CocoBox {
    int64_t image = 0;
    int64_t category = 0;
    double x = 0;
    double y = 0;
    double width = 0;
    double height = 0;
    /* A true box's is that of its mask. */
    double area = 0;
    bool crowd = false;
    double score = 0;
};

/* Each is from 0 to 1, and absent if there is no true box of its kind. */
struct CocoScores {
    std::optional<double> map;
    std::optional<double> map50;
    std::optional<double> map75;
    std::optional<double> small;
    std::optional<double> medium;
    std::optional<double> large;
};

/* COCO's mean average precision for boxes, with up to 100 detections of a class in a picture. */
CocoScores scoreCoco(const std::vector<CocoBox> &truths, std::vector<CocoBox> detections);

} // namespace nnpipe

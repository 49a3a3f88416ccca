#pragma once

#include <cmath>
#include <vector>

#include "core/geometry.h"

/* What the benchmarks' made-up models see. */
namespace nnpipe::test {

constexpr size_t kYoloClasses = 80;
constexpr size_t kYoloRows = 8400;

/* In a frame of 1 by 1. They are of people's shape, and overlap little. */
inline Box objectNumber(int number, int count)
{
    const int across = static_cast<int>(std::ceil(std::sqrt(count * 2.4)));
    const int down = (count + across - 1) / across;
    const int row = number / across;
    const float x = (static_cast<float>(number % across) + 0.1F) / static_cast<float>(across);
    const float y = (static_cast<float>(row) + 0.2F) / static_cast<float>(down);
    return {x, y, x + 0.7F / static_cast<float>(across), y + 0.75F / static_cast<float>(down)};
}

/* Ten rows for each object, as a trained YOLOv8 gives them, in a 640x640 input with a 16:9 picture.
 */
inline void writeYoloRows(float *output, int objects, float unit)
{
    constexpr int kRowsEach = 10;
    for (int i = 0; i < objects * kRowsEach; i++) {
        const int object = i / kRowsEach;
        const Box box = objectNumber(object, objects);
        const size_t row = object * (kYoloRows / objects) + i % kRowsEach;
        const float slip = static_cast<float>(i % kRowsEach) / 10;
        output[row] = (box.centre().x * 640 + slip) / unit;
        output[kYoloRows + row] = (box.centre().y * 360 + 140) / unit;
        output[2 * kYoloRows + row] = box.width() * 640 / unit;
        output[3 * kYoloRows + row] = box.height() * 360 / unit;
        output[(4 + object * 7 % kYoloClasses) * kYoloRows + row] =
            0.95F - slip / 3 - static_cast<float>(object % 20) / 100;
    }
}

/* Three blobs of three classes, which cover a third of a map of 1 by 1. */
inline int classAt(float x, float y)
{
    int id = 0;
    for (const auto &[centre, radius] :
         {std::pair(Point{0.2F, 0.6F}, 0.17F), {{0.55F, 0.35F}, 0.22F}, {{0.82F, 0.75F}, 0.16F}}) {
        id += 5;
        const float angle = std::atan2(y - centre.y, x - centre.x);
        if (std::hypot(x - centre.x, y - centre.y) < radius * (1 + std::sin(5 * angle) / 8))
            return id;
    }
    return 0;
}

} // namespace nnpipe::test

#pragma once

#include <cstdint>

namespace nnpipe {

struct Color {
    uint8_t red = 0;
    uint8_t green = 0;
    uint8_t blue = 0;
};

constexpr Color kWhite = {255, 255, 255};
constexpr Color kInk = {16, 18, 24};

/* The same for a class in every frame and every run. */
Color colorOfClass(int classId);

/* From dark blue at 0 through red to pale yellow at 1, growing brighter all the way. */
Color colorOfLevel(float level);

/* White or ink, whichever is easier to read on the background. */
Color textColorOn(Color background);

} // namespace nnpipe

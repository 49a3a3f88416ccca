#include "draw/plane.h"

#include <algorithm>
#include <cstring>

namespace nnpipe {

std::vector<Plane> Plane::of(const Image &image)
{
    std::array<int, 4> order = {0, 1, 2, 3};
    std::ranges::sort(order, std::less(), [&](int i) { return image.components[i].data; });

    std::vector<Plane> planes;
    for (const int i : order) {
        const Component &own = image.components[i];
        if (!own.data)
            continue;
        const auto offsetIn = [&](const Plane &plane) {
            return reinterpret_cast<uintptr_t>(own.data) - reinterpret_cast<uintptr_t>(plane.data);
        };
        auto plane = std::ranges::find_if(planes, [&](const Plane &other) {
            return other.step == own.step && other.stride == own.stride &&
                   other.shiftX == own.shiftX && other.shiftY == own.shiftY &&
                   offsetIn(other) < static_cast<size_t>(own.step);
        });
        if (plane == planes.end())
            plane = planes.insert(plane, Plane{own});
        plane->components.at(offsetIn(*plane)) = i;
        plane->span = static_cast<int>(offsetIn(*plane)) + 1;
    }
    return planes;
}

bool Plane::hasGaps() const
{
    return std::count(components.begin(), components.begin() + step, kNone) > 0;
}

blend::Paint Plane::paintOf(const Samples &color, int alpha) const
{
    std::array<int16_t, 4> values = {};
    std::array<int16_t, 4> alphas = {};
    for (size_t byte = 0; byte < values.size(); byte++) {
        const int component = components[step == 3 ? byte : byte & (step - 1)];
        values[byte] = component == kNone ? 0 : color[component];
        alphas[byte] = static_cast<int16_t>(component == kNone ? 0 : alpha);
    }

    /* With a step of 3, each copy overwrites the last one's fourth value. */
    blend::Paint paint;
    for (size_t i = 0; i + 4 <= paint.values.size(); i += step == 3 ? 3 : 4) {
        std::memcpy(&paint.values[i], values.data(), sizeof(values));
        std::memcpy(&paint.alphas[i], alphas.data(), sizeof(alphas));
    }
    return paint;
}

} // namespace nnpipe

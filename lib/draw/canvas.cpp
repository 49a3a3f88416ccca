#include "draw/canvas.h"

#include <algorithm>
#include <cmath>

namespace nnpipe {

namespace {

/* With a constant step the compiler can vectorise the loop. */
template <size_t Step>
void blendRunWith(uint8_t *samples, size_t count, uint8_t value, uint8_t alpha)
{
    for (size_t i = 0; i < count; i++)
        samples[i * Step] = blend(samples[i * Step], value, alpha);
}

/* The mean coverage of the pixels that share a sample. `area` is where the stencil lies. */
uint8_t coverageOfSample(const Stencil &stencil, const Rect &area, const Component &component,
                         int x, int y)
{
    const Rect pixels = Rect{x << component.shiftX, y << component.shiftY, 1 << component.shiftX,
                             1 << component.shiftY}
                            .intersected(area);
    unsigned sum = 0;
    for (int row = pixels.y; row < pixels.bottom(); row++) {
        for (int column = pixels.x; column < pixels.right(); column++)
            sum += stencil.coverage[(row - area.y) * area.width + column - area.x];
    }
    return static_cast<uint8_t>(sum >> (component.shiftX + component.shiftY));
}

Stencil stencilOfLine(Point from, Point to, float radius, const Rect &area)
{
    const Point along = {to.x - from.x, to.y - from.y};
    const float lengthSquared = std::max(along.x * along.x + along.y * along.y, 1e-6F);
    Stencil stencil{area.size()};
    for (int row = area.y; row < area.bottom(); row++) {
        for (int column = area.x; column < area.right(); column++) {
            const float x = static_cast<float>(column) + 0.5F - from.x;
            const float y = static_cast<float>(row) + 0.5F - from.y;
            const float share = std::clamp((x * along.x + y * along.y) / lengthSquared, 0.0F, 1.0F);
            const float distance = std::hypot(x - share * along.x, y - share * along.y);
            stencil.coverage.push_back(
                std::lround(std::clamp(radius + 0.5F - distance, 0.0F, 1.0F) * 255));
        }
    }
    return stencil;
}

} // namespace

void blendRun(uint8_t *samples, int step, int count, uint8_t value, uint8_t alpha)
{
    if (step == 1)
        blendRunWith<1>(samples, count, value, alpha);
    else if (step == 2)
        blendRunWith<2>(samples, count, value, alpha);
    else if (step == 3)
        blendRunWith<3>(samples, count, value, alpha);
    else
        blendRunWith<4>(samples, count, value, alpha);
}

Canvas::Canvas(const Image &image, const Rect &bounds)
    : image_(image), bounds_(bounds.intersected(Rect::of(image.size))),
      toYuv_(ColorMatrix::rgbToYuv(image.colorimetry))
{
}

Canvas::Samples Canvas::samplesOf(Color color) const
{
    Samples samples = {color.red, color.green, color.blue, 255};
    if (image_.model == ColorModel::Rgb)
        return samples;

    const std::array<float, 3> rgb = {static_cast<float>(color.red),
                                      static_cast<float>(color.green),
                                      static_cast<float>(color.blue)};
    for (size_t i = 0; i < rgb.size(); i++) {
        const auto &gain = toYuv_.gain[i];
        const float value =
            gain[0] * rgb[0] + gain[1] * rgb[1] + gain[2] * rgb[2] + toYuv_.offset[i];
        samples[i] = static_cast<uint8_t>(std::clamp<long>(std::lround(value), 0, 255));
    }
    return samples;
}

void Canvas::fill(const Rect &rect, Color color, uint8_t alpha)
{
    const Samples values = samplesOf(color);
    for (size_t i = 0; i < values.size(); i++) {
        const Component &component = image_.components[i];
        if (!component.data)
            continue;
        const Rect samples = component.samplesOf(rect.intersected(bounds_));
        for (int y = samples.y; y < samples.bottom(); y++)
            blendRun(component.at(samples.x, y), component.step, samples.width, values[i], alpha);
    }
}

void Canvas::stamp(const Stencil &stencil, int x, int y, Color color)
{
    const Rect area = {x, y, stencil.size.width, stencil.size.height};
    const Samples values = samplesOf(color);
    for (size_t i = 0; i < values.size(); i++) {
        const Component &component = image_.components[i];
        if (!component.data)
            continue;
        const bool shared = component.shiftX || component.shiftY;
        const Rect samples = component.samplesOf(area.intersected(bounds_));
        for (int row = samples.y; row < samples.bottom(); row++) {
            for (int column = samples.x; column < samples.right(); column++) {
                const uint8_t alpha = shared
                                          ? coverageOfSample(stencil, area, component, column, row)
                                          : stencil.coverage[(row - y) * area.width + column - x];
                uint8_t &sample = *component.at(column, row);
                sample = blend(sample, values[i], alpha);
            }
        }
    }
}

void Canvas::line(Point from, Point to, float width, Color color)
{
    constexpr float kFarOutside = 1 << 20;
    /* Bands of rows keep the stencils close around a slanting line. */
    constexpr int kBand = 8;
    if (!(std::abs(from.x) + std::abs(from.y) + std::abs(to.x) + std::abs(to.y) < kFarOutside))
        return;
    if (from.y > to.y)
        std::swap(from, to);
    const float margin = width / 2 + 1;
    const auto xAt = [&](float y, float ifLevel) {
        return to.y > from.y
                   ? std::lerp(from.x, to.x, std::clamp((y - from.y) / (to.y - from.y), 0.0F, 1.0F))
                   : ifLevel;
    };

    const int last = std::min(bounds_.bottom(), static_cast<int>(to.y + margin) + 1);
    for (int top = std::max(bounds_.y, static_cast<int>(from.y - margin)) & ~1; top < last;
         top += kBand) {
        const float first = xAt(static_cast<float>(top) - margin, from.x);
        const float second = xAt(static_cast<float>(top + kBand) + margin, to.x);
        const int left = static_cast<int>(std::min(first, second) - margin) & ~1;
        const int right = static_cast<int>(std::max(first, second) + margin) + 1;
        const Rect area = Rect{left, top, right - left, kBand}.intersected(bounds_);
        stamp(stencilOfLine(from, to, width / 2, area), area.x, area.y, color);
    }
}

} // namespace nnpipe

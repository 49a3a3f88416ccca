#include "draw/canvas.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace nnpipe {

namespace {

/* Two copies of a fixed size, which overlap, cover any length up to twice that with no call. */
template <size_t Size>
void repeatShortRow(const blend::Rows rows)
{
    std::array<uint8_t, Size> head;
    std::array<uint8_t, Size> tail;
    std::memcpy(head.data(), rows.first, Size);
    std::memcpy(tail.data(), rows.first + rows.bytes - Size, Size);
    for (int y = 1; y < rows.count; y++) {
        std::memcpy(rows.first + y * rows.stride, head.data(), Size);
        std::memcpy(rows.first + y * rows.stride + rows.bytes - Size, tail.data(), Size);
    }
}

void repeatFirstRow(const blend::Rows &rows)
{
    if (rows.bytes <= 2)
        return repeatShortRow<1>(rows);
    if (rows.bytes <= 4)
        return repeatShortRow<2>(rows);
    if (rows.bytes <= 8)
        return repeatShortRow<4>(rows);
    if (rows.bytes <= 16)
        return repeatShortRow<8>(rows);
    for (int y = 1; y < rows.count; y++)
        std::memcpy(rows.first + y * rows.stride, rows.first, rows.bytes);
}

/* The mean coverage of the pixels that share a sample. `area` is where the alpha mask lies. */
uint8_t coverageOfSample(const AlphaMask &alphaMask, const Rect &area, const Component &component,
                         int x, int y)
{
    const Rect pixels = Rect{x << component.shiftX, y << component.shiftY, 1 << component.shiftX,
                             1 << component.shiftY}
                            .intersected(area);
    unsigned sum = 0;
    for (int row = pixels.y; row < pixels.bottom(); row++) {
        for (int column = pixels.x; column < pixels.right(); column++)
            sum += alphaMask.coverage[(row - area.y) * area.width + column - area.x];
    }
    return static_cast<uint8_t>(sum >> (component.shiftX + component.shiftY));
}

/* The coverage of each byte of a plane. It depends on where `area` starts in a chroma sample. */
const std::vector<uint8_t> &spreadOver(const Plane &plane, const AlphaMask &alphaMask, Rect area)
{
    if (plane.step == 1 && plane.shiftX == 0 && plane.shiftY == 0)
        return alphaMask.coverage;
    area.x &= (1 << plane.shiftX) - 1;
    area.y &= (1 << plane.shiftY) - 1;
    const auto [first, second, third, fourth] = plane.components;
    const std::array layout = {plane.step, plane.shiftX, plane.shiftY, area.x, area.y,
                               first,      second,       third,        fourth};
    const auto known = std::ranges::find(alphaMask.spreads, layout, &AlphaMask::Spread::layout);
    if (known != alphaMask.spreads.end())
        return known->coverage;

    const Rect samples = plane.samplesOf(area);
    std::vector<uint8_t> spread(static_cast<size_t>(samples.width) * samples.height * plane.step);
    uint8_t *bytes = spread.data();
    const bool subsampled = plane.shiftX > 0 || plane.shiftY > 0;
    for (int y = 0; y < samples.height; y++) {
        for (int x = 0; x < samples.width; x++, bytes += plane.step) {
            const uint8_t coverage = subsampled ? coverageOfSample(alphaMask, area, plane, x, y)
                                                : alphaMask.coverage[y * area.width + x];
            for (int byte = 0; coverage > 0 && byte < plane.span; byte++)
                bytes[byte] = plane.components[byte] == Plane::kNone ? 0 : coverage;
        }
    }
    return alphaMask.spreads.emplace_back(layout, std::move(spread)).coverage;
}

AlphaMask alphaMaskOfLine(Point from, Point to, float radius, const Rect &area)
{
    const Point along = {to.x - from.x, to.y - from.y};
    const float lengthSquared = std::max(along.x * along.x + along.y * along.y, 1e-6F);
    AlphaMask alphaMask{area.size(),
                        std::vector<uint8_t>(area.empty() ? 0 : area.width * area.height)};
    uint8_t *coverage = alphaMask.coverage.data();
    for (int row = area.y; row < area.bottom(); row++) {
        for (int column = area.x; column < area.right(); column++) {
            const float x = static_cast<float>(column) + 0.5F - from.x;
            const float y = static_cast<float>(row) + 0.5F - from.y;
            const float share = std::clamp((x * along.x + y * along.y) / lengthSquared, 0.0F, 1.0F);
            const Point away = {x - share * along.x, y - share * along.y};
            const float distance = std::sqrt(away.x * away.x + away.y * away.y);
            *coverage++ =
                static_cast<uint8_t>(std::clamp(radius + 0.5F - distance, 0.0F, 1.0F) * 255);
        }
    }
    return alphaMask;
}

} // namespace

Canvas::Canvas(const Image &image, const Rect &bounds, const blend::Kernels &kernels)
    : planes_(Plane::of(image)), bounds_(bounds.intersected(Rect::of(image.size))),
      kernels_(kernels), rgb_(image.model == ColorModel::Rgb),
      toYuv_(ColorMatrix::rgbToYuv(image.colorimetry))
{
}

Samples Canvas::samplesOf(Color color) const
{
    Samples samples = {color.red, color.green, color.blue, 255};
    if (rgb_)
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
    const Rect pixels = rect.intersected(bounds_);
    if (pixels.empty())
        return;
    const Samples values = samplesOf(color);
    for (const Plane &plane : planes_) {
        const blend::Rows rows = plane.rowsOf(plane.samplesOf(pixels));
        const bool copies = alpha == 255 && !plane.hasGaps();
        kernels_.tint({rows.first, rows.stride, copies ? 1 : rows.count, rows.bytes},
                      plane.paintOf(values, alpha * blend::kOpaque / 255));
        if (copies)
            repeatFirstRow(rows);
    }
}

void Canvas::blit(const AlphaMask &alphaMask, int x, int y, Color color)
{
    const Rect area = {x, y, alphaMask.size.width, alphaMask.size.height};
    const Rect pixels = area.intersected(bounds_);
    if (pixels.empty())
        return;
    const Samples values = samplesOf(color);
    for (const Plane &plane : planes_) {
        const Rect whole = plane.samplesOf(area);
        const Rect seen = plane.samplesOf(pixels);
        const size_t stride = static_cast<size_t>(whole.width) * plane.step;
        const uint8_t *coverage = spreadOver(plane, alphaMask, area).data() +
                                  (seen.y - whole.y) * stride +
                                  static_cast<ptrdiff_t>(seen.x - whole.x) * plane.step;
        kernels_.blit(plane.rowsOf(seen), plane.paintOf(values, 0), coverage, stride);
    }
}

void Canvas::line(Point from, Point to, float width, Color color)
{
    constexpr float kFarOutside = 1 << 20;
    /* Bands of rows keep the alpha masks close around a slanting line. */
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
        blit(alphaMaskOfLine(from, to, width / 2, area), area.x, area.y, color);
    }
}

} // namespace nnpipe

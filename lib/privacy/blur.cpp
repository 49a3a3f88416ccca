#include "privacy/blur.h"

#include <cmath>
#include <vector>

namespace nnpipe {

namespace {

/* Along each side. */
constexpr int kBlurCells = 5;
/* In samples. A smaller cell would leave a small face as it is. */
constexpr int kSmallestBlurCell = 3;

using CellMeans = std::array<std::array<float, kBlurCells>, kBlurCells>;

/* One side of the part, cut into cells. */
struct BlurAxis {
    explicit BlurAxis(int samples)
        : length(samples), cells(std::clamp(samples / kSmallestBlurCell, 1, kBlurCells))
    {
    }

    int startOf(int cell) const { return cell * length / cells; }

    /* Where a sample lies among the cells' centres. */
    float placeOf(int sample) const
    {
        const float place = (static_cast<float>(sample) + 0.5F) * static_cast<float>(cells) /
                            static_cast<float>(length);
        return std::clamp(place - 0.5F, 0.0F, static_cast<float>(cells - 1));
    }

    int length;
    int cells;
};

CellMeans meansOf(const Component &component, const Rect &part, BlurAxis across, BlurAxis down)
{
    /* So many samples a side give a cell's colour well enough. */
    constexpr int kEnough = 16;
    CellMeans means = {};
    for (int row = 0; row < down.cells; row++) {
        for (int column = 0; column < across.cells; column++) {
            const int left = across.startOf(column);
            const int right = across.startOf(column + 1);
            const int top = down.startOf(row);
            const int bottom = down.startOf(row + 1);
            int sum = 0;
            int count = 0;
            for (int y = top; y < bottom; y += ((bottom - top) / kEnough) | 1) {
                for (int x = left; x < right; x += ((right - left) / kEnough) | 1, count++)
                    sum += *component.at(part.x + x, part.y + y);
            }
            means[row][column] = static_cast<float>(sum) / static_cast<float>(std::max(count, 1));
        }
    }
    return means;
}

void blurComponent(const Component &component, const Rect &part)
{
    const BlurAxis across(part.width);
    const BlurAxis down(part.height);
    const CellMeans means = meansOf(component, part, across, down);

    const auto width = static_cast<size_t>(part.width);
    std::vector<uint8_t> stretched(width * down.cells);
    for (int x = 0; x < part.width; x++) {
        const float place = across.placeOf(x);
        const auto left = static_cast<int>(place);
        const int right = std::min(left + 1, across.cells - 1);
        for (int row = 0; row < down.cells; row++)
            stretched[row * width + x] = static_cast<uint8_t>(std::lrint(
                std::lerp(means[row][left], means[row][right], place - static_cast<float>(left))));
    }

    const size_t step = component.step;
    for (int y = 0; y < part.height; y++) {
        const float place = down.placeOf(y);
        const auto top = static_cast<int>(place);
        const auto weight = static_cast<uint16_t>((place - static_cast<float>(top)) * 256);
        const uint8_t *above = &stretched[top * width];
        const uint8_t *below = &stretched[std::min(top + 1, down.cells - 1) * width];
        uint8_t *out = component.at(part.x, part.y + y);
        for (size_t x = 0; x < width; x++)
            out[x * step] =
                static_cast<uint16_t>(above[x] * (256 - weight) + below[x] * weight) >> 8;
    }
}

} // namespace

void blur(const Image &image, const Rect &pixels)
{
    if (pixels.empty())
        return;
    /* Alpha too, since it may hold an outline or the whole picture. */
    for (const Component &component : image.components) {
        if (component.data)
            blurComponent(component, component.samplesOf(pixels));
    }
}

} // namespace nnpipe

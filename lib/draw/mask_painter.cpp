/*
 * The map is far coarser than the frame. To hide its cells, their colours are blurred a little and
 * interpolated, and the coverage is then steepened again, which leaves a narrow edge along a smooth
 * contour. Only edges pay for that: the inside of a region is painted in runs.
 */

#include "draw/mask_painter.h"

#include <algorithm>
#include <cmath>

namespace nnpipe {

namespace {

/* Three colour samples times coverage, then the coverage. They are 0 to 255 in 16-bit lanes. */
using Cell = uint64_t;

constexpr Cell kLowBytes = 0x00ff00ff00ff00ff;
constexpr size_t kCoverageLane = 3;
constexpr unsigned kWhole = 256;

uint8_t laneOf(Cell cell, size_t lane)
{
    return static_cast<uint8_t>(cell >> (16 * lane));
}

/* `weight` is that of `b`, out of kWhole. */
Cell mix(Cell a, Cell b, unsigned weight)
{
    return ((a * (kWhole - weight) + b * weight) >> 8) & kLowBytes;
}

Cell cellOf(const Canvas &canvas, Color color)
{
    const Canvas::Samples samples = canvas.samplesOf(color);
    Cell cell = 0;
    for (size_t lane = 0; lane < samples.size(); lane++)
        cell |= Cell{samples[lane]} << (16 * lane);
    return cell;
}

std::vector<Cell> colorCells(const Canvas &canvas, const ClassMap &map)
{
    std::vector<Cell> byClass(*std::max_element(map.ids.begin(), map.ids.end()) + 1);
    std::vector<Cell> cells;
    cells.reserve(map.ids.size());
    for (const uint16_t id : map.ids) {
        if (id != map.background && byClass[id] == 0)
            byClass[id] = cellOf(canvas, colorOfClass(id));
        cells.push_back(byClass[id]);
    }
    return cells;
}

/* Without the extreme fiftieths, since a few stray cells would leave one colour for the rest. */
std::pair<float, float> spanOf(const DepthMap &map)
{
    constexpr size_t kSamples = 1000;
    std::vector<float> samples;
    for (size_t i = 0; i < map.values.size(); i += map.values.size() / kSamples | 1) {
        if (map.values[i] >= map.least && map.values[i] <= map.most)
            samples.push_back(map.values[i]);
    }
    std::sort(samples.begin(), samples.end());
    const size_t left = samples.size() / 50;
    if (samples.empty() || samples[left] == samples[samples.size() - 1 - left])
        return {map.least, map.most};
    return {samples[left], samples[samples.size() - 1 - left]};
}

std::vector<Cell> colorCells(const Canvas &canvas, const DepthMap &map)
{
    constexpr float kTop = 255;
    std::array<Cell, 256> byLevel = {};
    for (size_t level = 0; level < byLevel.size(); level++)
        byLevel[level] = cellOf(canvas, colorOfLevel(static_cast<float>(level) / kTop));

    const auto [least, most] = spanOf(map);
    const float gain = most > least ? kTop / (most - least) : 0;
    std::vector<Cell> cells;
    cells.reserve(map.values.size());
    for (const float value : map.values) {
        const float level = (value - least) * gain;
        cells.push_back(std::isnan(level) ? 0
                                          : byLevel[std::lround(std::clamp(level, 0.0F, kTop))]);
    }
    return cells;
}

/* Weights of 3, 10 and 3 in each direction: any more would erase a line that is one cell wide. */
void blur(std::vector<Cell> &cells, Size size)
{
    const auto weigh = [](Cell before, Cell self, Cell after) {
        return ((3 * (before + after) + 10 * self) >> 4) & kLowBytes;
    };
    const size_t width = size.width;
    std::vector<Cell> across(cells.size());
    for (size_t start = 0; start < cells.size(); start += width) {
        const Cell *row = &cells[start];
        for (size_t x = 0; x < width; x++)
            across[start + x] = weigh(row[x ? x - 1 : x], row[x], row[std::min(x + 1, width - 1)]);
    }
    for (size_t i = 0; i < cells.size(); i++)
        cells[i] = weigh(across[i >= width ? i - width : i], across[i],
                         across[i + width < cells.size() ? i + width : i]);
}

/* A sample lies between `cell` and the next one, whose weight this is. */
struct Position {
    int cell;
    unsigned weight;
};

/* For `count` samples from `first`, on an axis whose `cells` span the pixels `from` to `to`. */
std::vector<Position> locate(int first, int count, int shift, float from, float to, int cells)
{
    std::vector<Position> positions;
    positions.reserve(count);
    for (int i = first; i < first + count; i++) {
        const double pixel = (i + 0.5) * (1 << shift);
        const double at =
            std::clamp<double>((pixel - from) * cells / (to - from) - 0.5, 0, cells - 1);
        const int cell = static_cast<int>(at);
        positions.push_back({cell, static_cast<unsigned>(std::lround((at - cell) * kWhole))});
    }
    return positions;
}

/* Samples of a row that are all of one colour, or that lie between the same two columns. */
struct Span {
    int first;
    int count;
    bool flat;
};

class Painter
{
public:
    Painter(const std::vector<Cell> &cells, Size size, float opacity, float steepness)
        : cells_(cells), size_(size)
    {
        for (size_t coverage = 1; coverage < alpha_.size(); coverage++) {
            const float steep = (static_cast<float>(coverage) / 255 - 0.5F) * steepness + 0.5F;
            alpha_[coverage] = std::lround(std::clamp(steep, 0.0F, 1.0F) * opacity * 255);
        }
    }

    void paint(const Component &component, size_t lane, const Rect &pixels, const Box &extent)
    {
        const Rect samples = component.samplesOf(pixels);
        columns_ =
            locate(samples.x, samples.width, component.shiftX, extent.x1, extent.x2, size_.width);
        const std::vector<Position> rows =
            locate(samples.y, samples.height, component.shiftY, extent.y1, extent.y2, size_.height);

        for (int y = 0; y < samples.height; y++) {
            if (y == 0 || rows[y].cell != rows[y - 1].cell)
                selectRows(rows[y].cell);
            for (const Span &span : spans_)
                paintSpan(component.at(samples.x + span.first, samples.y + y), component.step, lane,
                          span, rows[y].weight);
        }
    }

private:
    int nextColumn(int cell) const { return std::min(cell + 1, size_.width - 1); }

    /* Finds what there is to paint between a row of cells and the next. */
    void selectRows(int row)
    {
        upper_ = &cells_[static_cast<size_t>(row) * size_.width];
        lower_ = row + 1 < size_.height ? upper_ + size_.width : upper_;
        spans_.clear();
        for (int first = 0, end = 0; first < std::ssize(columns_); first = end) {
            const int cell = columns_[first].cell;
            while (end < std::ssize(columns_) && columns_[end].cell == cell)
                end++;
            const Cell color = upper_[cell];
            const bool flat = color == upper_[nextColumn(cell)] && color == lower_[cell] &&
                              color == lower_[nextColumn(cell)];
            if (flat && color == 0)
                continue;

            Span *last = spans_.empty() ? nullptr : &spans_.back();
            if (flat && last && last->flat && last->first + last->count == first &&
                upper_[columns_[last->first].cell] == color)
                last->count += end - first;
            else
                spans_.push_back({first, end - first, flat});
        }
    }

    void paintSpan(uint8_t *samples, int step, size_t lane, const Span &span, unsigned down) const
    {
        /* Coverage was multiplied in, so that transparent cells do not darken an edge. */
        const auto valueOf = [&](Cell cell) {
            return static_cast<uint8_t>(laneOf(cell, lane) * 255 / laneOf(cell, kCoverageLane));
        };
        const int cell = columns_[span.first].cell;
        const Cell left = mix(upper_[cell], lower_[cell], down);
        if (span.flat) {
            if (const uint8_t alpha = alpha_[laneOf(left, kCoverageLane)])
                blendRun(samples, step, span.count, valueOf(left), alpha);
            return;
        }

        const Cell right = mix(upper_[nextColumn(cell)], lower_[nextColumn(cell)], down);
        for (int i = 0; i < span.count; i++, samples += step) {
            const Cell here = mix(left, right, columns_[span.first + i].weight);
            if (const uint8_t alpha = alpha_[laneOf(here, kCoverageLane)])
                *samples = blend(*samples, valueOf(here), alpha);
        }
    }

    const std::vector<Cell> &cells_;
    Size size_;
    /* By coverage. */
    std::array<uint8_t, 256> alpha_ = {};
    std::vector<Position> columns_;
    const Cell *upper_ = nullptr;
    const Cell *lower_ = nullptr;
    std::vector<Span> spans_;
};

template <typename Map>
void paint(const Canvas &canvas, const Map &map, const Transform &toCanvas, float opacity)
{
    const Box extent = toCanvas.apply(map.extent);
    const Box seen = toCanvas.apply(map.seen);
    const auto nearest = [](float value) { return static_cast<int>(std::lround(value)); };
    const Rect pixels =
        Rect{nearest(seen.x1), nearest(seen.y1), nearest(seen.width()), nearest(seen.height())}
            .intersected(canvas.bounds());

    /* A cell of many pixels is a feature of the map, and one of about a pixel shows no steps. */
    std::vector<Cell> cells = colorCells(canvas, map);
    const float cellPixels = extent.width() / static_cast<float>(map.size.width);
    if (cellPixels > 1.5F && std::min(map.size.width, map.size.height) >= 32)
        blur(cells, map.size);

    /* Edges come out about three pixels wide. */
    Painter painter(cells, map.size, opacity, std::clamp(cellPixels / 3, 1.0F, 8.0F));
    for (size_t lane = 0; lane < canvas.image().components.size(); lane++) {
        const Component &component = canvas.image().components[lane];
        if (component.data)
            painter.paint(component, lane, pixels, extent);
    }
}

} // namespace

void paintClassMap(const Canvas &canvas, const ClassMap &map, const Transform &toCanvas,
                   float opacity)
{
    paint(canvas, map, toCanvas, opacity);
}

void paintDepthMap(const Canvas &canvas, const DepthMap &map, const Transform &toCanvas,
                   float opacity)
{
    paint(canvas, map, toCanvas, opacity);
}

} // namespace nnpipe

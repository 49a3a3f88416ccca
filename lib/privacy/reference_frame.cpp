#include "privacy/reference_frame.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace nnpipe {

namespace {

/* In levels. A difference counts by as much as it exceeds this, so sensor noise adds little. */
constexpr int kNoise = 14;
/* In levels. A single noisy sample should not tip a small cell. */
constexpr int kOutliers = 24;
constexpr int kCellsAlongFrame = 80;
constexpr int kSmallestCell = 4;

/* Square cells over a part of a frame, each changed or not. */
class ChangeMap
{
public:
    ChangeMap(const Rect &part, int side)
        : part_(part), side_(side), columns_((part.width + side - 1) / side),
          rows_((part.height + side - 1) / side), changed_(static_cast<size_t>(columns_) * rows_)
    {
    }

    int columns() const { return columns_; }
    int rows() const { return rows_; }
    Rect cell(int column, int row) const
    {
        return Rect{part_.x + column * side_, part_.y + row * side_, side_, side_}.intersected(
            part_);
    }
    void mark(int column, int row) { changed_[row * columns_ + column] = 1; }

    /* One for each group of changed cells. It unmarks them. */
    std::vector<Box> takeBoxes()
    {
        std::vector<Box> boxes;
        for (int row = 0; row < rows_; row++) {
            for (int column = 0; column < columns_; column++) {
                if (changed_[row * columns_ + column])
                    boxes.push_back(takeGroup(column, row));
            }
        }
        return boxes;
    }

private:
    /* Parts of an object may match what was behind it, so a group bridges gaps and has a rim. */
    Box takeGroup(int firstColumn, int firstRow)
    {
        constexpr int kReach = 3;
        Box box = Box::of(cell(firstColumn, firstRow));
        std::vector<std::pair<int, int>> open = {{firstColumn, firstRow}};
        changed_[firstRow * columns_ + firstColumn] = 0;
        while (!open.empty()) {
            const auto [column, row] = open.back();
            open.pop_back();
            box = box.united(Box::of(cell(column, row)));
            for (int y = std::max(row - kReach, 0); y <= std::min(row + kReach, rows_ - 1); y++) {
                for (int x = std::max(column - kReach, 0);
                     x <= std::min(column + kReach, columns_ - 1); x++) {
                    if (std::exchange(changed_[y * columns_ + x], 0))
                        open.emplace_back(x, y);
                }
            }
        }
        return box.grown(static_cast<float>(side_)).intersected(Box::of(part_));
    }

    Rect part_;
    int side_;
    int columns_;
    int rows_;
    std::vector<uint8_t> changed_;
};

/* The compiler vectorises this. */
void addExcess(const uint8_t *__restrict now, const uint8_t *__restrict then, size_t bytes,
               uint16_t *__restrict sums)
{
    for (size_t i = 0; i < bytes; i++) {
        const auto difference =
            static_cast<uint8_t>(std::max(now[i], then[i]) - std::min(now[i], then[i]));
        sums[i] += static_cast<uint8_t>(std::max<uint8_t>(difference, kNoise) - kNoise);
    }
}

/* One plane of the present frame, and the same of the reference. */
struct PlanePair {
    const Plane &now;
    const Plane &then;
    /* The samples of the frame's bounds. */
    Rect origin;

    const uint8_t *thenAt(int x, int y) const { return then.at(x - origin.x, y - origin.y); }

    /* A cell has changed if its samples exceed the noise by one level on average, and a few more.
     */
    void markChanges(ChangeMap &map, const Rect &part) const
    {
        const Rect across = now.samplesOf(part);
        std::vector<uint16_t> sums(now.bytesOf(across.width));
        for (int row = 0; row < map.rows(); row++) {
            const Rect band = now.samplesOf(map.cell(0, row));
            std::ranges::fill(sums, 0);
            for (int y = band.y; y < band.y + band.height; y++)
                addExcess(now.at(across.x, y), thenAt(across.x, y), sums.size(), sums.data());
            for (int column = 0; column < map.columns(); column++) {
                const Rect cell = now.samplesOf(map.cell(column, row));
                if (excessOf(&sums[static_cast<size_t>(cell.x - across.x) * now.step], cell.width) >
                    cell.width * cell.height + kOutliers)
                    map.mark(column, row);
            }
        }
    }

    /* Of the component that differs most. */
    int excessOf(const uint16_t *sums, int samples) const
    {
        int most = 0;
        for (int byte = 0; byte < now.span; byte++) {
            int sum = 0;
            for (int i = 0; now.components.at(byte) != Plane::kNone && i < samples; i++)
                sum += sums[i * now.step + byte];
            most = std::max(most, sum);
        }
        return most;
    }

    /* Bytes between the samples may be another plane's, which are restored in any case. */
    void restore(const Rect &pixels) const
    {
        const Rect samples = now.samplesOf(pixels);
        for (int y = samples.y; !pixels.empty() && y < samples.y + samples.height; y++)
            std::memcpy(now.at(samples.x, y), thenAt(samples.x, y), now.bytesOf(samples.width));
    }
};

/* Calls `visit` with each run of cells that lies in none of the boxes. */
template <typename Visit>
void forEachRunOutside(const ChangeMap &map, const std::vector<Box> &boxes, Visit &&visit)
{
    for (int row = 0; row < map.rows(); row++) {
        const Rect band = map.cell(0, row);
        std::vector<std::pair<int, int>> gaps;
        for (const Box &box : boxes) {
            if (box.y1 <= static_cast<float>(band.y) && box.y2 > static_cast<float>(band.y))
                gaps.emplace_back(box.x1, box.x2);
        }
        const Rect last = map.cell(map.columns() - 1, row);
        gaps.emplace_back(last.x + last.width, last.x + last.width);
        std::ranges::sort(gaps);
        int x = band.x;
        for (const auto &[left, right] : gaps) {
            visit(Rect{x, band.y, left - x, band.height});
            x = std::max(x, right);
        }
    }
}

} // namespace

ReferenceFrame::ReferenceFrame(const Image &image, const Rect &bounds, MemoryPool &pool)
    : bounds_(bounds), planes_(Plane::of(image))
{
    size_t size = 0;
    for (const Plane &plane : planes_) {
        const blend::Rows rows = plane.rowsOf(plane.samplesOf(bounds));
        size += rows.bytes * rows.count;
    }
    memory_ = pool.acquire(size);

    uint8_t *next = memory_->data();
    for (Plane &plane : planes_) {
        const Rect samples = plane.samplesOf(bounds);
        const size_t bytes = plane.bytesOf(samples.width);
        for (int y = 0; y < samples.height; y++)
            std::memcpy(next + y * bytes, plane.at(samples.x, samples.y + y), bytes);
        plane.data = next;
        plane.stride = static_cast<ptrdiff_t>(bytes);
        next += bytes * samples.height;
    }
}

std::vector<Box> ReferenceFrame::restoreUnchanged(const Image &image, const Rect &bounds,
                                                  const Rect &part) const
{
    const std::vector<Plane> planes = Plane::of(image);
    if (part.empty())
        return {};
    if (!hasLayoutOf(planes, bounds))
        return {Box::of(part)};

    const int side =
        std::max(kSmallestCell, std::max(bounds.width, bounds.height) / kCellsAlongFrame) & ~1;
    ChangeMap map(part, side);
    std::vector<PlanePair> pairs;
    for (size_t i = 0; i < planes.size(); i++) {
        pairs.push_back({planes[i], planes_[i], planes[i].samplesOf(bounds)});
        pairs.back().markChanges(map, part);
    }

    std::vector<Box> changed = map.takeBoxes();
    forEachRunOutside(map, changed, [&](const Rect &run) {
        for (const PlanePair &pair : pairs)
            pair.restore(run);
    });
    return changed;
}

bool ReferenceFrame::restore(const Image &image, const Rect &bounds, const Rect &part) const
{
    const std::vector<Plane> planes = Plane::of(image);
    if (!hasLayoutOf(planes, bounds))
        return false;
    for (size_t i = 0; i < planes.size(); i++)
        PlanePair{planes[i], planes_[i], planes[i].samplesOf(bounds)}.restore(part);
    return true;
}

bool ReferenceFrame::hasLayoutOf(const std::vector<Plane> &planes, const Rect &bounds) const
{
    return bounds == bounds_ &&
           std::ranges::equal(planes, planes_, [](const Plane &a, const Plane &b) {
               return a.components == b.components && a.step == b.step && a.shiftX == b.shiftX &&
                      a.shiftY == b.shiftY;
           });
}

} // namespace nnpipe

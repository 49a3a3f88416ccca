/* Highway compiles this file once for each instruction set. */

#include "decode/scan.h"

#include <algorithm>
#include <cmath>

#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decode/scan.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nnpipe::scan::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
constexpr size_t kLanes = hn::MaxLanes(Floats());

template <typename T>
constexpr bool kHasVectors =
    std::is_same_v<T, float> || std::is_same_v<T, uint8_t> || std::is_same_v<T, int8_t>;

/* Instruction sets differ in what their maximum makes of NaN. */
template <typename V>
HWY_INLINE V raise(V best, V value)
{
    if constexpr (hwy::IsFloat<hn::TFromV<V>>())
        return hn::IfThenElse(hn::Gt(value, best), value, best);
    else
        return hn::Max(best, value);
}

template <typename V>
HWY_INLINE auto reaches(V value, V least)
{
    if constexpr (hwy::IsFloat<hn::TFromV<V>>())
        return hn::Ge(value, least);
    else
        return hn::Not(hn::Lt(value, least));
}

template <typename T>
HWY_INLINE hn::Vec<Floats> loadFloats(const T *from)
{
    if constexpr (std::is_same_v<T, float>)
        return hn::LoadU(Floats(), from);
    else
        return hn::ConvertTo(Floats(),
                             hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<T, Floats>(), from)));
}

template <typename T>
void findPlainly(const T *data, const Columns &columns, size_t first, size_t rows, float least,
                 std::vector<size_t> &found)
{
    for (size_t row = first; row < rows; row++) {
        bool reached = false;
        for (size_t column = 0; column < columns.count; column++)
            reached |= static_cast<float>(data[columns.indexOf(row, column)]) >= least;
        if (reached)
            found.push_back(row);
    }
}

/* Each row's columns are neighbours, and fill at least one vector. */
template <typename Tag, typename T>
void findAcross(Tag tag, const T *data, const Columns &columns, size_t rows, T least,
                std::vector<size_t> &found)
{
    const size_t last = columns.count - hn::Lanes(tag);
    const auto bar = hn::Set(tag, least);
    for (size_t row = 0; row < rows; row++) {
        const T *values = data + columns.indexOf(row, 0);
        auto reached = reaches(hn::LoadU(tag, values + last), bar);
        for (size_t column = 0; column < last; column += hn::Lanes(tag))
            reached = hn::Or(reached, reaches(hn::LoadU(tag, values + column), bar));
        if (!hn::AllFalse(tag, reached))
            found.push_back(row);
    }
}

/* Each column's rows are neighbours. A few columns are read at a time, as prefetchers like it. */
template <typename T>
size_t findDown(const T *data, const Columns &columns, size_t rows, T least,
                std::vector<size_t> &found)
{
    constexpr size_t kTogether = 8;
    const hn::ScalableTag<T> tag;
    const size_t lanes = hn::Lanes(tag);
    const size_t whole = rows / lanes * lanes;
    std::vector<T> maxima(whole, hwy::IsFloat<T>() ? -std::numeric_limits<T>::infinity()
                                                   : std::numeric_limits<T>::lowest());
    T *HWY_RESTRICT most = maxima.data();
    for (size_t first = 0; first < columns.count; first += kTogether) {
        const T *sources[kTogether];
        for (size_t i = 0; i < kTogether; i++)
            sources[i] = data + columns.indexOf(0, std::min(first + i, columns.count - 1));
        for (size_t row = 0; row < whole; row += lanes) {
            auto best = hn::LoadU(tag, most + row);
            for (const T *source : sources)
                best = raise(best, hn::LoadU(tag, source + row));
            hn::StoreU(best, tag, most + row);
        }
    }
    for (size_t start = 0; start < whole; start += lanes) {
        if (hn::AllFalse(tag, reaches(hn::LoadU(tag, most + start), hn::Set(tag, least))))
            continue;
        for (size_t row = start; row < start + lanes; row++) {
            if (most[row] >= least)
                found.push_back(row);
        }
    }
    return whole;
}

/* Returns how many rows it has dealt with. */
template <typename T>
size_t findInVectors(const T *data, const Columns &columns, size_t rows, float least,
                     std::vector<size_t> &found)
{
    if constexpr (!hwy::IsFloat<T>()) {
        if (!(least <= std::numeric_limits<T>::max()))
            return rows;
        least = std::ceil(std::max<float>(least, std::numeric_limits<T>::lowest()));
    }
    const auto bar = static_cast<T>(least);
    const hn::ScalableTag<T> wide;
    const hn::CappedTag<T, hn::MaxLanes(wide) / 2> narrow;
    if (least == -INFINITY)
        return 0;
    if (columns.rowStride == 1)
        return findDown(data, columns, rows, bar, found);
    if (columns.columnStride != 1 || columns.count < hn::Lanes(narrow))
        return 0;
    if (columns.count < hn::Lanes(wide))
        findAcross(narrow, data, columns, rows, bar, found);
    else
        findAcross(wide, data, columns, rows, bar, found);
    return rows;
}

template <typename T>
Winner winnerOf(const T *values, const Columns &columns, int skipped)
{
    Winner winner;
    for (int column = 0; column < static_cast<int>(columns.count); column++) {
        const auto value = static_cast<float>(values[column * columns.columnStride]);
        if (value > winner.value && column != skipped) [[unlikely]]
            winner = {column, value};
    }
    return winner;
}

/* Of a vector of neighbouring rows. An object is seen in several, so most lanes are of use. */
template <typename T>
std::array<Winner, kLanes> winnersDown(const T *values, const Columns &columns, int skipped)
{
    const Floats tag;
    auto best = hn::Set(tag, -INFINITY);
    auto winner = hn::Set(tag, -1);
    for (int column = 0; column < static_cast<int>(columns.count); column++) {
        if (column == skipped)
            continue;
        const auto value = loadFloats(values + column * columns.columnStride);
        const auto better = hn::Gt(value, best);
        best = hn::IfThenElse(better, value, best);
        winner = hn::IfThenElse(better, hn::Set(tag, static_cast<float>(column)), winner);
    }
    HWY_ALIGN float lanes[2][kLanes];
    hn::Store(winner, tag, lanes[0]);
    hn::Store(best, tag, lanes[1]);
    std::array<Winner, kLanes> winners;
    for (size_t lane = 0; lane < kLanes; lane++)
        winners[lane] = {static_cast<int>(lanes[0][lane]), lanes[1][lane]};
    return winners;
}

template <typename T>
void argMaxPlainly(const T *data, const MapShape &shape, size_t first, uint16_t *ids)
{
    const size_t cellStride = shape.layout == Layout::Nhwc ? shape.channels : 1;
    const size_t channelStride = shape.layout == Layout::Nhwc ? 1 : shape.cells();
    for (size_t cell = first; cell < shape.cells(); cell++) {
        float best = -INFINITY;
        size_t winner = 0;
        for (size_t channel = 0; channel < shape.channels; channel++) {
            const auto value =
                static_cast<float>(data[cell * cellStride + channel * channelStride]);
            winner = value > best ? channel : winner;
            best = value > best ? value : best;
        }
        ids[cell] = static_cast<uint16_t>(winner);
    }
}

/* A cell's channels fill at least one vector. The last vector overlaps the one before it. */
template <typename T>
void argMaxAcross(const T *data, size_t cells, size_t channels, uint16_t *ids)
{
    const Floats tag;
    const size_t last = channels - kLanes;
    const auto none = hn::Set(tag, static_cast<float>(channels));
    const auto lastChannels = hn::Iota(tag, static_cast<float>(last));
    for (size_t cell = 0; cell < cells; cell++, data += channels) {
        auto best = hn::Set(tag, -INFINITY);
        auto winners = none;
        auto numbers = hn::Iota(tag, 0);
        for (size_t channel = 0;; channel += kLanes) {
            const auto values = loadFloats(data + std::min(channel, last));
            const auto better = hn::Gt(values, best);
            best = hn::IfThenElse(better, values, best);
            winners = hn::IfThenElse(better, hn::Min(numbers, lastChannels), winners);
            numbers = hn::Add(numbers, hn::Set(tag, kLanes));
            if (channel >= last)
                break;
        }
        winners = hn::IfThenElse(hn::Eq(best, hn::MaxOfLanes(tag, best)), winners, none);
        const auto winner = static_cast<int>(hn::GetLane(hn::MinOfLanes(tag, winners)));
        ids[cell] = static_cast<uint16_t>(winner < static_cast<int>(channels) ? winner : 0);
    }
}

/* Each channel is a plane. Returns how many cells it has dealt with. */
template <typename T>
size_t argMaxDown(const T *data, size_t cells, size_t channels, uint16_t *ids)
{
    /* The two arrays stay in the first-level cache. */
    constexpr size_t kBlock = 2048;
    constexpr size_t kTogether = 4;
    HWY_ALIGN float best[kBlock];
    HWY_ALIGN float winners[kBlock];
    const Floats tag;
    const size_t whole = cells / kLanes * kLanes;
    for (size_t start = 0; start < whole; start += kBlock) {
        const size_t count = std::min(kBlock, whole - start);
        std::fill_n(best, count, -INFINITY);
        std::fill_n(winners, count, 0);
        for (size_t first = 0; first < channels; first += kTogether) {
            const T *planes[kTogether];
            for (size_t k = 0; k < kTogether; k++)
                planes[k] = data + std::min(first + k, channels - 1) * cells + start;
            for (size_t i = 0; i < count; i += kLanes) {
                auto most = hn::Load(tag, best + i);
                auto winner = hn::Load(tag, winners + i);
                for (size_t k = 0; k < kTogether; k++) {
                    const auto values = loadFloats(planes[k] + i);
                    const auto better = hn::Gt(values, most);
                    most = hn::IfThenElse(better, values, most);
                    winner =
                        hn::IfThenElse(better, hn::Set(tag, static_cast<float>(first + k)), winner);
                }
                hn::Store(most, tag, best + i);
                hn::Store(winner, tag, winners + i);
            }
        }
        const hn::Rebind<uint16_t, Floats> narrow;
        for (size_t i = 0; i < count; i += kLanes)
            hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(Ints(), hn::Load(tag, winners + i))),
                       narrow, ids + start + i);
    }
    return whole;
}

/* Returns how many elements it has dealt with. */
template <typename T>
size_t addInVectors(const T *data, size_t count, ValueRange &range)
{
    /* Floats add up this many without losing what matters. */
    constexpr size_t kBlock = 1024;
    const Floats tag;
    const auto infinity = hn::Set(tag, INFINITY);
    const size_t whole = count / kLanes * kLanes;
    for (size_t start = 0; start < whole; start += kBlock) {
        auto least = infinity;
        auto most = hn::Neg(infinity);
        auto sum = hn::Zero(tag);
        auto counted = hn::Zero(tag);
        auto numbers = hn::Eq(sum, sum);
        for (size_t i = start; i < std::min(start + kBlock, whole); i += kLanes) {
            const auto values = loadFloats(data + i);
            const auto finite = hn::Lt(hn::Abs(values), infinity);
            numbers = hn::And(numbers, hn::Eq(values, values));
            least = hn::Min(least, hn::IfThenElse(finite, values, infinity));
            most = hn::Max(most, hn::IfThenElse(finite, values, hn::Neg(infinity)));
            sum = hn::Add(sum, hn::IfThenElseZero(finite, values));
            counted = hn::Add(counted, hn::IfThenElseZero(finite, hn::Set(tag, 1)));
        }
        range.hasNan |= !hn::AllTrue(tag, numbers);
        if (const auto total = static_cast<size_t>(hn::GetLane(hn::SumOfLanes(tag, counted))))
            range.add({hn::GetLane(hn::MinOfLanes(tag, least)),
                       hn::GetLane(hn::MaxOfLanes(tag, most)),
                       hn::GetLane(hn::SumOfLanes(tag, sum)), total});
    }
    return whole;
}

std::vector<size_t> rowsReaching(const Tensor &tensor, const Columns &columns, size_t rows,
                                 float least)
{
    std::vector<size_t> found;
    tensor.visit([&]<typename T>(const T *data) {
        size_t done = 0;
        if constexpr (kHasVectors<T>)
            done = findInVectors(data, columns, rows, least, found);
        findPlainly(data, columns, done, rows, least, found);
    });
    return found;
}

std::vector<Winner> winnersOf(const Tensor &tensor, const Columns &columns,
                              std::span<const size_t> rows, int skipped)
{
    std::vector<Winner> winners;
    winners.reserve(rows.size());
    tensor.visit([&]<typename T>(const T *data) {
        if constexpr (kHasVectors<T>) {
            /* No vector reaches past the last row that is asked for. */
            while (columns.rowStride == 1 && winners.size() < rows.size() &&
                   rows[winners.size()] + kLanes <= rows.back() + 1) {
                const size_t first = rows[winners.size()];
                const auto near = winnersDown(data + columns.indexOf(first, 0), columns, skipped);
                for (size_t i = winners.size(); i < rows.size() && rows[i] < first + kLanes; i++)
                    winners.push_back(near[rows[i] - first]);
            }
        }
        for (const size_t row : rows.subspan(winners.size()))
            winners.push_back(winnerOf(data + columns.indexOf(row, 0), columns, skipped));
    });
    return winners;
}

void argMax(const Tensor &tensor, const MapShape &shape, uint16_t *ids)
{
    tensor.visit([&]<typename T>(const T *data) {
        size_t done = 0;
        if constexpr (kHasVectors<T>) {
            if (shape.layout != Layout::Nhwc)
                done = argMaxDown(data, shape.cells(), shape.channels, ids);
            else if (shape.channels >= kLanes)
                return argMaxAcross(data, shape.cells(), shape.channels, ids);
        }
        argMaxPlainly(data, shape, done, ids);
    });
}

ValueRange rangeOf(const Tensor &tensor, size_t first, size_t count)
{
    ValueRange range;
    tensor.visit([&]<typename T>(const T *data) {
        size_t done = 0;
        if constexpr (kHasVectors<T>)
            done = addInVectors(data + first, count, range);
        for (size_t i = done; i < count; i++)
            range.add(static_cast<float>(data[first + i]));
    });
    return range;
}

Kernels kernelsOfTarget()
{
    return {rowsReaching, winnersOf, argMax, rangeOf, hwy::TargetName(HWY_TARGET)};
}

} // namespace
} // namespace nnpipe::scan::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnpipe::scan {

std::vector<Kernels> all()
{
    return NNPIPE_RUNNABLE_KERNELS;
}

const Kernels &best()
{
    static const Kernels kBest = all().front();
    return kBest;
}

} // namespace nnpipe::scan
#endif

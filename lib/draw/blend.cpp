/* Highway compiles this file once for each instruction set. */

#include "draw/blend.h"

#include <algorithm>
#include <cstring>

#include "base/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "draw/blend.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nnpipe::blend::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Wide = hn::ScalableTag<int16_t>;
using Eight = hn::FixedTag<int16_t, 8>;
static_assert(hn::MaxLanes(Wide()) <= 16);

template <typename Tag>
HWY_INLINE hn::Vec<Tag> loadBytes(Tag tag, const uint8_t *bytes)
{
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<uint8_t, Tag>(), bytes));
}

/* What is painted next usually lies just below. A prefetch may leave the image. */
HWY_INLINE void fetchBelow(const uint8_t *bytes, const Rows &rows)
{
    hwy::Prefetch(reinterpret_cast<const uint8_t *>(reinterpret_cast<uintptr_t>(bytes) +
                                                    rows.count * rows.stride));
}

template <typename Tag>
HWY_INLINE void storeBytes(Tag, hn::Vec<Tag> values, uint8_t *bytes)
{
    const hn::Rebind<uint8_t, Tag> narrow;
    hn::StoreU(hn::DemoteTo(narrow, values), narrow, bytes);
}

/* `weight` is out of 32768. */
template <typename V>
HWY_INLINE V between(V from, V to, V weight)
{
    return hn::Add(from, hn::MulFixedPoint15(hn::Sub(to, from), weight));
}

template <typename V>
HWY_INLINE V blended(V samples, V values, V alphas)
{
    return hn::Add(samples,
                   hn::MulFixedPoint15(hn::ShiftLeft<1>(hn::Sub(values, samples)), alphas));
}

template <bool Stamped, typename Tag>
HWY_INLINE hn::Vec<Tag> paintedAt(Tag tag, const uint8_t *row, size_t x, size_t phase,
                                  const Paint &paint, const uint8_t *coverage)
{
    auto alphas = hn::LoadU(tag, paint.alphas.data() + phase);
    if constexpr (Stamped) {
        const auto levels = loadBytes(tag, coverage + x);
        alphas = hn::Add(hn::ShiftLeft<6>(levels), hn::ShiftRight<2>(levels));
    }
    return blended(loadBytes(tag, row + x), hn::LoadU(tag, paint.values.data() + phase), alphas);
}

/* The last vector overlaps the one before it, so it is read first. */
template <bool Stamped, typename Tag>
void paintRows(Tag tag, const Rows rows, const Paint &paint, const uint8_t *coverage,
               size_t coverageStride)
{
    constexpr size_t kLanes = hn::MaxLanes(Tag());
    constexpr size_t kAdvance = kLanes % kPeriod;
    const size_t last = rows.bytes - kLanes;
    uint8_t *row = rows.first;
    for (int y = 0; y < rows.count; y++, row += rows.stride, coverage += coverageStride) {
        const auto end = paintedAt<Stamped>(tag, row, last, last % kPeriod, paint, coverage);
        for (size_t x = 0, phase = 0; x < last; x += kLanes) {
            if constexpr (!Stamped)
                fetchBelow(row + x, rows);
            storeBytes(tag, paintedAt<Stamped>(tag, row, x, phase, paint, coverage), row + x);
            phase += phase + kAdvance >= kPeriod ? kAdvance - kPeriod : kAdvance;
        }
        storeBytes(tag, end, row + last);
    }
}

template <bool Stamped>
void paintAny(const Rows &rows, const Paint &paint, const uint8_t *coverage, size_t stride)
{
    if (rows.bytes >= hn::MaxLanes(Wide()))
        paintRows<Stamped>(Wide(), rows, paint, coverage, stride);
    else if (rows.bytes >= 4)
        paintRows<Stamped>(hn::FixedTag<int16_t, 4>(), rows, paint, coverage, stride);
    else if (rows.bytes > 0)
        paintRows<Stamped>(hn::FixedTag<int16_t, 1>(), rows, paint, coverage, stride);
}

void tint(const Rows &rows, const Paint &paint)
{
    paintAny<false>(rows, paint, nullptr, 0);
}

void blit(const Rows &rows, const Paint &paint, const uint8_t *coverage, size_t coverageStride)
{
    paintAny<true>(rows, paint, coverage, coverageStride);
}

void shade(const Patch &patch, const Ramp &ramp)
{
    const Eight tag;
    const auto repeat =
        hn::BitCast(tag, hn::LoadU(hn::Repartition<uint8_t, Eight>(), ramp.components.data()));
    hn::Vec<Eight> values[4];
    hn::Vec<Eight> coverages[4];
    for (size_t i = 0; i < 4; i++) {
        const auto sample =
            hn::BitCast(tag, hn::Set(hn::Repartition<uint64_t, Eight>(), patch.colors[i]));
        values[i] = hn::ShiftLeft<6>(hn::TableLookupBytes(sample, repeat));
        coverages[i] = hn::Set(tag, static_cast<int16_t>((patch.coverages[i] << 6) - ramp.start));
    }
    const auto length = hn::Set(tag, ramp.length);
    const auto gains = hn::And(hn::Set(tag, ramp.gain), hn::LoadU(tag, ramp.painted.data()));
    const int shift = ramp.shift;
    const Rows rows = patch.rows;
    const int16_t *weights = patch.down;

    const size_t chunk = patch.step == 3 ? 6 : 8;
    for (size_t x = 0; x < rows.bytes; x += chunk) {
        const size_t count = std::min(chunk, rows.bytes - x);
        const auto gain = hn::IfThenElseZero(hn::FirstN(tag, count), gains);
        const auto across = hn::LoadU(tag, patch.across + x);
        const auto upperValue = between(values[0], values[1], across);
        const auto lowerValue = between(values[2], values[3], across);
        const auto upperCoverage = between(coverages[0], coverages[1], across);
        const auto lowerCoverage = between(coverages[2], coverages[3], across);
        const bool cramped = x + 8 > patch.room;

        uint8_t *row = rows.first + x;
        for (int y = 0; y < rows.count; y++, row += rows.stride) {
            fetchBelow(row, rows);
            const auto down = hn::Set(tag, weights[y]);
            const auto excess = hn::Min(
                hn::Max(between(upperCoverage, lowerCoverage, down), hn::Zero(tag)), length);
            const auto alphas = hn::MulFixedPoint15(hn::ShiftLeftSame(excess, shift), gain);
            const auto value = hn::ShiftRight<6>(between(upperValue, lowerValue, down));
            if (!cramped) {
                storeBytes(tag, blended(loadBytes(tag, row), value, alphas), row);
                continue;
            }
            uint8_t copy[8] = {};
            std::memcpy(copy, row, count);
            storeBytes(tag, blended(loadBytes(tag, copy), value, alphas), copy);
            std::memcpy(row, copy, count);
        }
    }
}

Kernels kernelsOfTarget()
{
    return {tint, blit, shade, hwy::TargetName(HWY_TARGET)};
}

} // namespace
} // namespace nnpipe::blend::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnpipe::blend {

std::vector<Kernels> all()
{
    return NNPIPE_RUNNABLE_KERNELS;
}

const Kernels &best()
{
    static const Kernels kBest = all().front();
    return kBest;
}

} // namespace nnpipe::blend
#endif

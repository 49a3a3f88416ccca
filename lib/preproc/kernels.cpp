/* Highway compiles this file once for each instruction set. */

#include "preproc/kernels.h"

#include <cstring>

/* The shuffle tables are laid out for vectors of 128 or 256 bits. */
#ifndef HWY_DISABLED_TARGETS
#if defined(__x86_64__) || defined(__i386__)
#define HWY_DISABLED_TARGETS (HWY_AVX2 - 1)
#else
/* Highway's run-time check for NEON also asks for AES, which Raspberry Pi 3 and 4 lack. */
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
/* Before GCC 12.3 the portable target is scalar unless asked for, and that has no shuffles. */
#define HWY_BROKEN_EMU128 0
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "preproc/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nnpipe::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Shorts = hn::Repartition<int16_t, Floats>;
using Bytes = hn::Repartition<uint8_t, Floats>;
using FloatVector = hn::Vec<Floats>;

constexpr size_t kLanes = hn::MaxLanes(Floats());
constexpr size_t kBlocks = kLanes / TapTable::kBlockOutputs;
static_assert(kBlocks == 1 || kBlocks == 2);

HWY_INLINE hn::Vec<Bytes> loadWindows(const uint8_t *row, const int32_t *offsets)
{
#if HWY_TARGET == HWY_AVX2
    const hn::Half<Bytes> half;
    return hn::Combine(Bytes(), hn::LoadU(half, row + offsets[1]),
                       hn::LoadU(half, row + offsets[0]));
#else
    return hn::LoadU(Bytes(), row + offsets[0]);
#endif
}

/* One vector of horizontally scaled samples, times kWeightOne. */
template <size_t Windows>
HWY_INLINE hn::Vec<Ints> sampleRow(const uint8_t *row, const int32_t *offsets,
                                   const uint8_t *shuffles, hn::Vec<Shorts> weights)
{
    auto samples = hn::Zero(Bytes());
    for (size_t window = 0; window < Windows; window++) {
        const auto shuffle = hn::LoadU(Bytes(), shuffles + window * 2 * TapTable::kWindowBytes);
        samples = hn::Or(samples,
                         hn::TableLookupBytesOr0(loadWindows(row, offsets + window * 2), shuffle));
    }
    auto upper = hn::Zero(Ints());
    const auto lower = hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(Shorts(), samples),
                                                     weights, hn::Zero(Ints()), upper);
    return hn::RearrangeToOddPlusEven(lower, upper);
}

/* Blends samples of two rows, and loses nothing. */
class ExactBlend
{
public:
    explicit ExactBlend(float weight)
        : first_(hn::Set(Floats(), (1 - weight) / TapTable::kWeightOne)),
          second_(hn::Set(Floats(), weight / TapTable::kWeightOne))
    {
    }

    HWY_INLINE FloatVector of(hn::Vec<Ints> first, hn::Vec<Ints> second) const
    {
        return hn::MulAdd(hn::ConvertTo(Floats(), second), second_,
                          hn::Mul(hn::ConvertTo(Floats(), first), first_));
    }

    HWY_INLINE FloatVector of(hn::Vec<Ints> only) const
    {
        return hn::Mul(hn::ConvertTo(Floats(), only), first_);
    }

private:
    FloatVector first_, second_;
};

/* The same as OpenCV does it: each row's share is cut to quarter levels, and the sum is rounded. */
class RoundedBlend
{
public:
    explicit RoundedBlend(float weight)
        : second_(hn::Set(Ints(), static_cast<int32_t>(weight * kCoarseWeightOne))),
          first_(hn::Sub(hn::Set(Ints(), kCoarseWeightOne), second_))
    {
    }

    HWY_INLINE FloatVector of(hn::Vec<Ints> first, hn::Vec<Ints> second) const
    {
        return rounded(hn::Add(quarters(first, first_), quarters(second, second_)));
    }

    HWY_INLINE FloatVector of(hn::Vec<Ints> only) const { return rounded(quarters(only, first_)); }

private:
    /* Both factors fit the lower half of their lanes. */
    static HWY_INLINE hn::Vec<Ints> quarters(hn::Vec<Ints> samples, hn::Vec<Ints> weight)
    {
        return hn::BitCast(Ints(), hn::MulHigh(hn::BitCast(Shorts(), hn::ShiftRight<7>(samples)),
                                               hn::BitCast(Shorts(), weight)));
    }

    static HWY_INLINE FloatVector rounded(hn::Vec<Ints> sum)
    {
        return hn::ConvertTo(Floats(), hn::ShiftRight<2>(hn::Add(sum, hn::Set(Ints(), 2))));
    }

    hn::Vec<Ints> second_, first_;
};

template <size_t Windows, bool TwoRows, typename Blend>
void resampleWith(const TapTable &table, const SourceRows rows, float *HWY_RESTRICT out)
{
    const Blend blend(rows.weight);
    const int32_t *offsets = table.offsets.data();
    const uint8_t *shuffles = table.shuffles.data();
    const int16_t *weights = table.weights.data();

    for (int pair = table.pairs; pair > 0; pair--) {
        hwy::Prefetch(rows.nextFirst + offsets[0]);
        if constexpr (TwoRows)
            hwy::Prefetch(rows.nextSecond + offsets[0]);

        for (size_t block = 0; block < 2; block += kBlocks) {
            const uint8_t *shuffle = shuffles + block * TapTable::kWindowBytes;
            const auto weight = hn::LoadU(Shorts(), weights);
            const auto first = sampleRow<Windows>(rows.first, offsets + block, shuffle, weight);
            if constexpr (TwoRows)
                hn::Store(blend.of(first, sampleRow<Windows>(rows.second, offsets + block, shuffle,
                                                             weight)),
                          Floats(), out);
            else
                hn::Store(blend.of(first), Floats(), out);
            weights += 2 * kLanes;
            out += kLanes;
        }
        offsets += 2 * Windows;
        shuffles += 2 * Windows * TapTable::kWindowBytes;
    }
}

template <size_t Windows>
void resampleWith(const TapTable &table, const SourceRows &rows, float *out)
{
    if (rows.rounding == Rounding::LikeOpenCv && rows.weight == 0)
        resampleWith<Windows, false, RoundedBlend>(table, rows, out);
    else if (rows.rounding == Rounding::LikeOpenCv)
        resampleWith<Windows, true, RoundedBlend>(table, rows, out);
    else if (rows.weight == 0)
        resampleWith<Windows, false, ExactBlend>(table, rows, out);
    else
        resampleWith<Windows, true, ExactBlend>(table, rows, out);
}

void resample(const TapTable &table, const SourceRows &rows, float *out)
{
    if (table.windows == 1)
        resampleWith<1>(table, rows, out);
    else if (table.windows == 2)
        resampleWith<2>(table, rows, out);
    else
        resampleWith<4>(table, rows, out);
}

/* Rounds and saturates to the tensor's type. uint16_t stands for float16. */
template <typename T>
HWY_INLINE auto narrow(FloatVector value)
{
    const hn::Rebind<T, Floats> tag;
    if constexpr (std::is_same_v<T, float>)
        return value;
    else if constexpr (std::is_same_v<T, uint16_t>)
        return hn::BitCast(tag, hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), value));
    else if constexpr (std::is_same_v<T, int32_t>)
        return hn::NearestInt(value);
    else
        return hn::DemoteTo(tag, hn::NearestInt(value));
}

enum class Arrangement { Planes, Interleaved, Gray };

/* The constants of a row, kept in registers. Colours are in the tensor's channel order. */
template <bool Yuv>
class PixelMath
{
public:
    HWY_INLINE PixelMath(const RowFormat &format, const std::array<const float *, 3> &rows)
    {
        for (size_t channel = 0; channel < 3; channel++) {
            const size_t color = format.swapRedBlue ? 2 - channel : channel;
            rows_[channel] = rows[Yuv ? channel : color];
            gain_[channel] = hn::Set(Floats(), format.gain[channel]);
            bias_[channel] = hn::Set(Floats(), format.bias[channel]);
            if constexpr (Yuv) {
                luma_ = hn::Set(Floats(), format.yuvToRgb->gain[color][0]);
                u_[channel] = hn::Set(Floats(), format.yuvToRgb->gain[color][1]);
                v_[channel] = hn::Set(Floats(), format.yuvToRgb->gain[color][2]);
                offset_[channel] = hn::Set(Floats(), format.yuvToRgb->offset[color]);
            }
        }
    }

    HWY_INLINE FloatVector color(size_t channel, size_t x) const
    {
        if constexpr (!Yuv)
            return hn::Load(Floats(), rows_[channel] + x);
        auto value = hn::MulAdd(hn::Load(Floats(), rows_[0] + x), luma_, offset_[channel]);
        value = hn::MulAdd(hn::Load(Floats(), rows_[1] + x), u_[channel], value);
        value = hn::MulAdd(hn::Load(Floats(), rows_[2] + x), v_[channel], value);
        return hn::Min(hn::Max(value, hn::Zero(Floats())), hn::Set(Floats(), 255));
    }

    /* BT.601 weights whatever the video's matrix, as in OpenCV and Pillow. */
    HWY_INLINE FloatVector gray(size_t x) const
    {
        auto value = hn::Mul(color(0, x), hn::Set(Floats(), 0.299F));
        value = hn::MulAdd(color(1, x), hn::Set(Floats(), 0.587F), value);
        return hn::MulAdd(color(2, x), hn::Set(Floats(), 0.114F), value);
    }

    HWY_INLINE FloatVector normalise(size_t channel, FloatVector value) const
    {
        return hn::MulAdd(value, gain_[channel], bias_[channel]);
    }

private:
    const float *rows_[3];
    FloatVector gain_[3], bias_[3];
    FloatVector luma_, u_[3], v_[3], offset_[3];
};

template <typename T, Arrangement Arranged, bool Yuv>
HWY_INLINE void storeVector(const PixelMath<Yuv> &math, size_t x, T *out, size_t planeElements)
{
    const hn::Rebind<T, Floats> tag;
    if constexpr (Arranged == Arrangement::Gray) {
        hn::StoreU(narrow<T>(math.normalise(0, math.gray(x))), tag, out);
    } else {
        const auto first = narrow<T>(math.normalise(0, math.color(0, x)));
        const auto second = narrow<T>(math.normalise(1, math.color(1, x)));
        const auto third = narrow<T>(math.normalise(2, math.color(2, x)));
        if constexpr (Arranged == Arrangement::Interleaved) {
            hn::StoreInterleaved3(first, second, third, tag, out);
        } else {
            hn::StoreU(first, tag, out);
            hn::StoreU(second, tag, out + planeElements);
            hn::StoreU(third, tag, out + 2 * planeElements);
        }
    }
}

template <typename T, Arrangement Arranged, bool Yuv>
void storeRow(const RowFormat &format, const std::array<const float *, 3> &rows, size_t count,
              T *out)
{
    constexpr size_t kStep = Arranged == Arrangement::Interleaved ? 3 : 1;
    constexpr size_t kPlanes = Arranged == Arrangement::Planes ? 3 : 1;
    const PixelMath<Yuv> math(format, rows);
    const size_t planeElements = format.planeBytes / sizeof(T);

    size_t x = 0;
    for (; x + kLanes <= count; x += kLanes)
        storeVector<T, Arranged>(math, x, out + x * kStep, planeElements);
    if (x == count)
        return;

    /* A whole vector would overwrite the padding, or leave the tensor. */
    T tail[3 * kLanes];
    storeVector<T, Arranged>(math, x, tail, kLanes);
    for (size_t plane = 0; plane < kPlanes; plane++)
        std::memcpy(out + plane * planeElements + x * kStep, tail + plane * kLanes,
                    (count - x) * kStep * sizeof(T));
}

template <typename T, bool Yuv>
void storeArranged(const RowFormat &format, const std::array<const float *, 3> &rows, size_t count,
                   uint8_t *bytes)
{
    T *out = reinterpret_cast<T *>(bytes);
    if (format.gray)
        storeRow<T, Arrangement::Gray, Yuv>(format, rows, count, out);
    else if (format.interleaved)
        storeRow<T, Arrangement::Interleaved, Yuv>(format, rows, count, out);
    else
        storeRow<T, Arrangement::Planes, Yuv>(format, rows, count, out);
}

template <typename T>
void storeAs(const RowFormat &format, const std::array<const float *, 3> &rows, size_t count,
             uint8_t *out)
{
    if (format.yuvToRgb)
        storeArranged<T, true>(format, rows, count, out);
    else
        storeArranged<T, false>(format, rows, count, out);
}

void store(const RowFormat &format, const std::array<const float *, 3> &rows, size_t count,
           uint8_t *out)
{
    if (format.type == DataType::Float32)
        storeAs<float>(format, rows, count, out);
    else if (format.type == DataType::Float16)
        storeAs<uint16_t>(format, rows, count, out);
    else if (format.type == DataType::UInt8)
        storeAs<uint8_t>(format, rows, count, out);
    else if (format.type == DataType::Int16)
        storeAs<int16_t>(format, rows, count, out);
    else if (format.type == DataType::Int32)
        storeAs<int32_t>(format, rows, count, out);
    else
        storeAs<int8_t>(format, rows, count, out);
}

Kernels kernelsOfTarget()
{
    return {resample, store, hwy::TargetName(HWY_TARGET)};
}

} // namespace
} // namespace nnpipe::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnpipe::kernels {

/* Highway's own dispatch keeps its choice in a global, which the host may share and change. */
std::vector<Kernels> all()
{
    std::vector<Kernels> found;
    [[maybe_unused]] const int64_t runnable =
        HWY_TARGETS == HWY_STATIC_TARGET ? 0 : hwy::SupportedTargets() & ~HWY_STATIC_TARGET;
#if HWY_TARGETS & HWY_AVX2
    if (runnable & HWY_AVX2)
        found.push_back(N_AVX2::kernelsOfTarget());
#endif
#if HWY_TARGETS & HWY_SSE4
    if (runnable & HWY_SSE4)
        found.push_back(N_SSE4::kernelsOfTarget());
#endif
#if HWY_TARGETS & HWY_SSSE3
    if (runnable & HWY_SSSE3)
        found.push_back(N_SSSE3::kernelsOfTarget());
#endif
    found.push_back(HWY_STATIC_DISPATCH(kernelsOfTarget)());
    return found;
}

Kernels best()
{
    static const Kernels kBest = all().front();
    return kBest;
}

} // namespace nnpipe::kernels
#endif

/* Highway compiles this file once for each instruction set. */

#include "preproc/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/simd.h"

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

class Fetcher
{
public:
    HWY_INLINE Fetcher(const Ahead &ahead, size_t steps)
        : next_(reinterpret_cast<uintptr_t>(ahead.first)),
          toSecond_(reinterpret_cast<uintptr_t>(ahead.second) - next_),
          stride_(ahead.bytes / std::max<size_t>(steps, 1) + 1)
    {
    }

    HWY_INLINE void step()
    {
        next_ += stride_;
        hwy::Prefetch(reinterpret_cast<const uint8_t *>(next_));
        hwy::Prefetch(reinterpret_cast<const uint8_t *>(next_ + toSecond_));
    }

private:
    /* It may pass the end of a row, which a pointer may not. */
    uintptr_t next_;
    uintptr_t toSecond_;
    size_t stride_;
};

/* The windows that one vector of outputs takes its samples from. */
template <size_t Windows>
class Samples
{
public:
    HWY_INLINE Samples(const uint8_t *row, const int32_t *offsets)
    {
        for (size_t window = 0; window < Windows; window++)
            windows_[window] = loadWindows(row, offsets + window * 2);
    }

    /* Horizontally scaled, times kWeightOne. */
    HWY_INLINE hn::Vec<Ints> scaled(const hn::Vec<Bytes> (&shuffles)[Windows],
                                    hn::Vec<Shorts> weights) const
    {
        auto samples = hn::TableLookupBytesOr0(windows_[0], shuffles[0]);
        for (size_t window = 1; window < Windows; window++)
            samples = hn::Or(samples, hn::TableLookupBytesOr0(windows_[window], shuffles[window]));
        auto upper = hn::Zero(Ints());
        const auto lower = hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(Shorts(), samples),
                                                         weights, hn::Zero(Ints()), upper);
        return hn::RearrangeToOddPlusEven(lower, upper);
    }

private:
    hn::Vec<Bytes> windows_[Windows];
};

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

template <size_t Count, size_t Windows, bool TwoRows>
void resampleWith(const TapTable &table, const SourceRows rows, const Bundle bundle)
{
    const std::conditional_t<Count == 3, RoundedBlend, ExactBlend> blend(rows.weight);
    const int32_t *offsets = table.offsets.data();
    const uint8_t *shuffles = table.shuffles.data();
    const int16_t *weights = table.weights.data();
    hn::Vec<Bytes> shifts[Count];
    for (size_t i = 0; i < Count; i++)
        shifts[i] = hn::Set(Bytes(), bundle.offsets[i]);

    Fetcher fetcher(rows.ahead, table.pairs);
    for (size_t x = 0, end = size_t{TapTable::kPairOutputs} * table.pairs; x < end;) {
        fetcher.step();
        for (size_t block = 0; block < 2; block += kBlocks, x += kLanes) {
            const auto weight = hn::LoadU(Shorts(), weights + 2 * x);
            const Samples<Windows> first(rows.first, offsets + block);
            const Samples<Windows> second =
                TwoRows ? Samples<Windows>(rows.second, offsets + block) : first;
            hn::Vec<Bytes> lowest[Windows];
            for (size_t window = 0; window < Windows; window++)
                lowest[window] =
                    hn::LoadU(Bytes(), shuffles + (2 * window + block) * TapTable::kWindowBytes);

            HWY_UNROLL(3)
            for (size_t i = 0; i < Count; i++) {
                hn::Vec<Bytes> shuffle[Windows];
                for (size_t window = 0; window < Windows; window++)
                    shuffle[window] = i == 0 ? lowest[window] : hn::Add(lowest[window], shifts[i]);
                const auto upper = first.scaled(shuffle, weight);
                hn::Store(TwoRows ? blend.of(upper, second.scaled(shuffle, weight))
                                  : blend.of(upper),
                          Floats(), bundle.out[i] + x);
            }
        }
        offsets += 2 * Windows;
        shuffles += 2 * Windows * TapTable::kWindowBytes;
    }
}

template <size_t Count, size_t Windows>
void resampleWith(const TapTable &table, const SourceRows &rows, const Bundle &bundle)
{
    if (rows.weight == 0)
        resampleWith<Count, Windows, false>(table, rows, bundle);
    else
        resampleWith<Count, Windows, true>(table, rows, bundle);
}

template <size_t Count>
void resampleWith(const TapTable &table, const SourceRows &rows, const Bundle &bundle)
{
    if (table.windows == 1)
        resampleWith<Count, 1>(table, rows, bundle);
    else if (table.windows == 2)
        resampleWith<Count, 2>(table, rows, bundle);
    else
        resampleWith<Count, 4>(table, rows, bundle);
}

void resample(const TapTable &table, const SourceRows &rows, const Bundle &bundle)
{
    if (bundle.count == 1)
        resampleWith<1>(table, rows, bundle);
    else if (bundle.count == 2)
        resampleWith<2>(table, rows, bundle);
    else
        resampleWith<3>(table, rows, bundle);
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

enum class ChannelLayout { Planes, Interleaved, Gray };

/*
 * The constants of a row. Channels are in the tensor's order, and the matrix, the normalisation and
 * the limits are folded together. The first channel needs only one chroma row, and the third the
 * other.
 */
template <bool Yuv>
class PixelMath
{
public:
    /* `range` limits the result further. `shift` is added to it. */
    HWY_INLINE PixelMath(const RowFormat &format, const std::array<const float *, 3> &rows,
                         bool normalises, std::pair<float, float> range = {-INFINITY, INFINITY},
                         float shift = 0)
    {
        const size_t near = format.swapRedBlue ? 1 : 2;
        const size_t far = 3 - near;
        for (size_t channel = 0; channel < 3; channel++) {
            const size_t color = format.swapRedBlue ? 2 - channel : channel;
            const float gain = normalises ? format.gain[channel] : 1;
            const float bias = (normalises ? format.bias[channel] : 0) + shift;
            const auto limit = [&](float value) {
                return hn::Set(Floats(), std::clamp(value, range.first, range.second));
            };
            overflows |= std::min(bias, 255 * gain + bias) < range.first ||
                         std::max(bias, 255 * gain + bias) > range.second;
            least_[channel] = limit(std::min(bias, 255 * gain + bias));
            most_[channel] = limit(std::max(bias, 255 * gain + bias));
            rows_[channel] = rows[!Yuv ? color : channel == 0 ? 0 : channel == 1 ? near : far];
            gain_[channel] = hn::Set(Floats(), Yuv ? gain * format.yuvToRgb->gain[color][0] : gain);
            bias_[channel] =
                hn::Set(Floats(), Yuv ? gain * format.yuvToRgb->offset[color] + bias : bias);
            if constexpr (Yuv) {
                near_[channel] = hn::Set(Floats(), gain * format.yuvToRgb->gain[color][near]);
                far_[channel] = hn::Set(Floats(), gain * format.yuvToRgb->gain[color][far]);
            }
        }
    }

    template <size_t Channel, bool Limited = Yuv>
    HWY_INLINE FloatVector at(size_t x) const
    {
        auto value = hn::MulAdd(hn::Load(Floats(), rows_[Yuv ? 0 : Channel] + x), gain_[Channel],
                                bias_[Channel]);
        if constexpr (Yuv && Channel != 2)
            value = hn::MulAdd(hn::Load(Floats(), rows_[1] + x), near_[Channel], value);
        if constexpr (Yuv && Channel != 0)
            value = hn::MulAdd(hn::Load(Floats(), rows_[2] + x), far_[Channel], value);
        return Limited ? hn::Min(hn::Max(value, least_[Channel]), most_[Channel]) : value;
    }

    /* Whether a value can leave the range, unless it is limited. */
    bool overflows = Yuv;

private:
    const float *rows_[3];
    FloatVector gain_[3], bias_[3], near_[3], far_[3], least_[3], most_[3];
};

template <typename T, ChannelLayout Arranged>
constexpr bool kPacksBytes = Arranged == ChannelLayout::Interleaved && sizeof(T) == 1;

/* Each pixel's bytes meet in its lane. */
template <bool Limited, bool Yuv>
HWY_INLINE hn::Vec<Ints> joinBytes(const PixelMath<Yuv> &math, size_t x)
{
    return hn::Or3(hn::NearestInt(math.template at<0, Limited>(x)),
                   hn::ShiftLeft<8>(hn::NearestInt(math.template at<1, Limited>(x))),
                   hn::ShiftLeft<16>(hn::NearestInt(math.template at<2, Limited>(x))));
}

/* It writes 4 bytes too many. */
template <typename T, bool Yuv>
HWY_INLINE void packBytes(const PixelMath<Yuv> &math, size_t x, T *out)
{
    HWY_ALIGN static constexpr uint8_t kCloseUp[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    const auto pixels = math.overflows ? joinBytes<true>(math, x) : joinBytes<Yuv>(math, x);
    auto bytes =
        hn::TableLookupBytes(hn::BitCast(Bytes(), pixels), hn::LoadDup128(Bytes(), kCloseUp));
    if constexpr (std::is_signed_v<T>)
        bytes = hn::Xor(bytes, hn::Set(Bytes(), 0x80));
    auto *to = reinterpret_cast<uint8_t *>(out);
#if HWY_TARGET == HWY_AVX2
    const hn::Half<Bytes> half;
    hn::StoreU(hn::LowerHalf(half, bytes), half, to);
    hn::StoreU(hn::UpperHalf(half, bytes), half, to + 12);
#else
    hn::StoreU(bytes, Bytes(), to);
#endif
}

template <typename T, ChannelLayout Arranged, bool Yuv>
HWY_INLINE void storeVector(const PixelMath<Yuv> &math, const RowFormat &format, size_t x, T *out,
                            size_t planeElements)
{
    const hn::Rebind<T, Floats> tag;
    if constexpr (Arranged == ChannelLayout::Gray) {
        /* BT.601 weights whatever the video's matrix, as in OpenCV and Pillow. */
        auto gray = hn::Mul(math.template at<0>(x), hn::Set(Floats(), 0.299F));
        gray = hn::MulAdd(math.template at<1>(x), hn::Set(Floats(), 0.587F), gray);
        gray = hn::MulAdd(math.template at<2>(x), hn::Set(Floats(), 0.114F), gray);
        hn::StoreU(narrow<T>(hn::MulAdd(gray, hn::Set(Floats(), format.gain[0]),
                                        hn::Set(Floats(), format.bias[0]))),
                   tag, out);
    } else if constexpr (kPacksBytes<T, Arranged>) {
        packBytes(math, x, out);
    } else {
        const auto first = narrow<T>(math.template at<0>(x));
        const auto second = narrow<T>(math.template at<1>(x));
        const auto third = narrow<T>(math.template at<2>(x));
        if constexpr (Arranged == ChannelLayout::Interleaved) {
            hn::StoreInterleaved3(first, second, third, tag, out);
        } else {
            hn::StoreU(first, tag, out);
            hn::StoreU(second, tag, out + planeElements);
            hn::StoreU(third, tag, out + 2 * planeElements);
        }
    }
}

template <typename T, ChannelLayout Arranged, bool Yuv>
void storeRow(const RowFormat &format, const std::array<const float *, 3> &rows, size_t count,
              T *HWY_RESTRICT out)
{
    constexpr size_t kStep = Arranged == ChannelLayout::Interleaved ? 3 : 1;
    constexpr size_t kPlanes = Arranged == ChannelLayout::Planes ? 3 : 1;
    constexpr bool kPacks = kPacksBytes<T, Arranged>;
    const PixelMath<Yuv> math =
        kPacks ? PixelMath<Yuv>(format, rows, true, {0, 255}, std::is_signed_v<T> ? 128 : 0)
               : PixelMath<Yuv>(format, rows, Arranged != ChannelLayout::Gray);
    const size_t planeElements = format.planeBytes / sizeof(T);

    size_t x = 0;
    for (Fetcher fetcher(format.ahead, count / kLanes); x + kLanes + (kPacks ? 2 : 0) <= count;
         x += kLanes) {
        fetcher.step();
        storeVector<T, Arranged>(math, format, x, out + x * kStep, planeElements);
    }

    /* A whole vector would overwrite the padding, or leave the tensor. */
    for (; x < count; x += kLanes) {
        T tail[3 * kLanes + 4];
        storeVector<T, Arranged>(math, format, x, tail, kLanes);
        for (size_t plane = 0; plane < kPlanes; plane++)
            std::memcpy(out + plane * planeElements + x * kStep, tail + plane * kLanes,
                        std::min(count - x, kLanes) * kStep * sizeof(T));
    }
}

template <typename T, bool Yuv>
void storeArranged(const RowFormat &format, const std::array<const float *, 3> &rows, size_t count,
                   uint8_t *bytes)
{
    T *out = reinterpret_cast<T *>(bytes);
    if (format.gray)
        storeRow<T, ChannelLayout::Gray, Yuv>(format, rows, count, out);
    else if (format.interleaved)
        storeRow<T, ChannelLayout::Interleaved, Yuv>(format, rows, count, out);
    else
        storeRow<T, ChannelLayout::Planes, Yuv>(format, rows, count, out);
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

std::vector<Kernels> all()
{
    return NNPIPE_RUNNABLE_KERNELS;
}

Kernels best()
{
    static const Kernels kBest = all().front();
    return kBest;
}

} // namespace nnpipe::kernels
#endif

#include "preproc/preprocessor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace nnpipe {

namespace {

/* The indices of the components that are scaled together, in the order of their bytes. */
std::vector<std::vector<int>> bundlesOf(const Image &image)
{
    std::vector<std::vector<int>> bundles = {{0}};
    if (image.model == ColorModel::Rgb)
        bundles = {{0, 1, 2}};
    else if (image.model == ColorModel::Yuv && image.components[1].step > (image.wide ? 2 : 1))
        bundles = {{0}, {1, 2}};
    else if (image.model == ColorModel::Yuv)
        bundles = {{0}, {1}, {2}};
    std::ranges::sort(bundles.back(), std::less(), [&](int i) { return image.components[i].data; });
    return bundles;
}

/* An FNV-1a hash of all that decides the padding, so that streams can use each other's. */
uint64_t paddingKeyOf(const InputSpec &spec, const Rect &picture)
{
    uint64_t hash = 0xcbf29ce484222325;
    const auto mix = [&hash](auto... values) {
        for (const auto value : {static_cast<float>(values)...}) {
            for (const uint8_t byte : std::bit_cast<std::array<uint8_t, sizeof(float)>>(value))
                hash = (hash ^ byte) * 0x100000001b3;
        }
    };
    mix(picture.x, picture.y, picture.width, picture.height, spec.size.width, spec.size.height,
        spec.color, spec.layout, spec.type);
    for (size_t channel = 0; channel < 3; channel++)
        mix(spec.padOf(channel), spec.mean[channel], spec.scale[channel],
            spec.quantization[channel].scale, spec.quantization[channel].zeroPoint);
    return hash;
}

kernels::RowFormat rowFormatOf(const InputSpec &spec)
{
    kernels::RowFormat format;
    format.swapRedBlue = spec.color == ColorOrder::Bgr;
    format.gray = spec.color == ColorOrder::Gray;
    format.interleaved = spec.layout == Layout::Nhwc;
    format.type = spec.type;
    format.planeBytes = spec.bytes() / spec.channels();
    for (size_t channel = 0; channel < 3; channel++) {
        format.gain[channel] = spec.gainOf(channel);
        format.bias[channel] = spec.biasOf(channel);
    }
    return format;
}

} // namespace

Preprocessor::Preprocessor(const InputSpec &spec, kernels::Kernels kernels)
    : spec_(spec), kernels_(kernels), format_(rowFormatOf(spec)),
      filter_(spec.interpolation, kernels.target),
      floatsPerRow_(static_cast<size_t>(
                        std::max(spec.size.width, spec.size.height) / kernels::kRowPadding + 1) *
                    kernels::kRowPadding),
      floatRows_(3 * floatsPerRow_ * sizeof(float))
{
    std::memset(floatRows_.data(), 0, floatRows_.size());
}

InputMapping Preprocessor::run(const Image &image, const Rect &region, TensorMemory &tensor,
                               const DisplayGeometry &display)
{
    prepare(ScalePlan::of(spec_, image.size, region, display));
    if (tensor.paddingKey() != paddingKey_) {
        fillPadding(tensor.data());
        tensor.setPaddingKey(paddingKey_);
    }

    const bool yuv = image.model == ColorModel::Yuv;
    const ColorMatrix matrix =
        yuv ? ColorMatrix::yuvToRgb(image.colorimetry) : ColorMatrix::grayToRgb(image.colorimetry);
    kernels::RowFormat format = format_;
    format.yuvToRgb = image.model == ColorModel::Rgb ? nullptr : &matrix;

    const size_t components = image.colorComponents();
    const std::array<const float *, 3> rows = {floatRow(0), floatRow(1 % components),
                                               floatRow(2 % components)};
    const bool turns = display.orientation.turns();
    if (turns) {
        turner_.begin(spec_, plan_, tensor.data());
        format.planeBytes = turner_.planeBytes();
    }
    const Rect &picture = plan_.mapping.picture;
    const auto store = [&](int y) {
        kernels_.store(format, rows, plan_.across.count,
                       turns ? turner_.row(y) : pixelAt(tensor.data(), picture.x, picture.y + y));
        if (turns)
            turner_.finishRow(y);
    };

    if (image.wide || spec_.interpolation != Interpolation::Linear) {
        filter_.begin(image, bundlesOf(image), plan_);
        for (int y = 0; y < plan_.down.count; y++) {
            filter_.scaleRow(y, {floatRow(0), floatRow(1), floatRow(2)});
            store(y);
        }
        return plan_.mapping;
    }

    const std::vector<Source> sources = sourcesOf(image);
    const std::array<Piece, 4> pieces = piecesOf(sources);
    for (int y = 0; y < plan_.down.count; y++) {
        for (size_t i = 0; i < sources.size(); i++)
            resampleRow(sources[i], y, aheadOf(pieces[i], y));
        format.ahead = aheadOf(pieces[sources.size()], y);
        store(y);
    }
    return plan_.mapping;
}

void Preprocessor::prepare(const ScalePlan &plan)
{
    if (plan.mapping.picture != plan_.mapping.picture)
        paddingKey_ = paddingKeyOf(spec_, plan.mapping.picture);
    if (plan != plan_)
        samplers_ = {};
    plan_ = plan;
}

std::vector<Preprocessor::Source> Preprocessor::sourcesOf(const Image &image)
{
    const Rounding rounding =
        image.model == ColorModel::Rgb ? Rounding::LikeOpenCv : Rounding::None;
    std::vector<Source> sources;
    for (std::vector<int> &members : bundlesOf(image)) {
        const Component &first = image.components[members[0]];
        Source &source = sources.emplace_back(first);
        source.component.data =
            first.at(plan_.across.start >> first.shiftX, plan_.down.start >> first.shiftY);
        for (const int member : members) {
            source.bundle.offsets.at(source.bundle.count) =
                image.components[member].data - first.data;
            source.bundle.out.at(source.bundle.count++) = floatRow(member);
        }

        Sampler &sampler = samplers_[sources.size() > 1 ? 1 : 0];
        const int spare = source.bundle.offsets[members.size() - 1];
        const std::array layout = {first.step, first.shiftX, first.shiftY, spare};
        if (sampler.layout != layout)
            sampler = {layout,
                       TapTable(makeTaps(plan_.across, first.shiftX, rounding), first.step, spare),
                       makeTaps(plan_.down, first.shiftY, rounding)};
        source.sampler = &sampler;
    }
    return sources;
}

void Preprocessor::fillPadding(uint8_t *tensor)
{
    const Rect &picture = plan_.mapping.picture;
    for (size_t channel = 0; channel < 3; channel++)
        std::fill_n(floatRow(channel), floatsPerRow_, spec_.padOf(channel));
    const auto fill = [&](int from, int to, int y) {
        if (from < to)
            kernels_.store(format_, {floatRow(0), floatRow(1), floatRow(2)}, to - from,
                           pixelAt(tensor, from, y));
    };

    for (int y = 0; y < spec_.size.height; y++) {
        if (y < picture.y || y >= picture.bottom()) {
            fill(0, spec_.size.width, y);
        } else {
            fill(0, picture.x, y);
            fill(picture.right(), spec_.size.width, y);
        }
    }
}

/* There is a call for each source, and one to store. They share the planes' rows by their work. */
std::array<Preprocessor::Piece, 4> Preprocessor::piecesOf(const std::vector<Source> &sources)
{
    const auto part = [&](size_t source, size_t index, size_t parts) {
        const size_t bytes = sources[source].sampler->columns.rowBytes / parts;
        return Piece{&sources[source], index * bytes, bytes};
    };
    if (sources.size() == 1)
        return {part(0, 0, 2), part(0, 1, 2)};
    if (sources.size() == 3)
        return {part(0, 0, 2), part(1, 0, 1), part(2, 0, 1), part(0, 1, 2)};
    if (sources[0].component.step > 1)
        return {part(0, 0, 3), part(0, 1, 3), part(0, 2, 3)};
    return {part(0, 0, 2), part(1, 0, 1), part(0, 1, 2)};
}

kernels::Ahead Preprocessor::aheadOf(const Piece &piece, int y)
{
    const std::vector<Tap> &taps = piece.source->sampler->rows;
    const Tap &next = taps[std::min<size_t>(y + 1, taps.size() - 1)];
    const Component &component = piece.source->component;
    return {component.row(next.first) + piece.offset, component.row(next.second) + piece.offset,
            piece.bytes};
}

void Preprocessor::resampleRow(const Source &source, int y, const kernels::Ahead &ahead) const
{
    const Sampler &sampler = *source.sampler;
    const Tap &tap = sampler.rows[y];
    kernels::SourceRows rows{source.component.row(tap.first), source.component.row(tap.second),
                             tap.weight, ahead};

    /* A row that is shorter than one load is read from a copy. */
    std::array<uint8_t, TapTable::kWindowBytes> first = {};
    std::array<uint8_t, TapTable::kWindowBytes> second = {};
    if (sampler.columns.rowBytes < TapTable::kWindowBytes) {
        std::copy_n(rows.first, sampler.columns.rowBytes, first.begin());
        std::copy_n(rows.second, sampler.columns.rowBytes, second.begin());
        rows.first = first.data();
        rows.second = second.data();
    }
    kernels_.resample(sampler.columns, rows, source.bundle);
}

float *Preprocessor::floatRow(size_t index) const
{
    return reinterpret_cast<float *>(floatRows_.data()) + index * floatsPerRow_;
}

uint8_t *Preprocessor::pixelAt(uint8_t *tensor, int x, int y) const
{
    const size_t pixelBytes = sizeOf(spec_.type) * (format_.interleaved ? spec_.channels() : 1);
    return tensor + (static_cast<size_t>(y) * spec_.size.width + x) * pixelBytes;
}

} // namespace nnpipe

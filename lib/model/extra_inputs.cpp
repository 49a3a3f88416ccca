#include "model/extra_inputs.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace nnpipe {

namespace {

using Values = std::vector<ExtraInput::Value>;

constexpr ExtraInput::Value kOne = {1};
constexpr ExtraInput::Value kWidth = {0, 1};
constexpr ExtraInput::Value kHeight = {0, 0, 1};

/*
 * These inputs tell a model the frame's size, so that it can scale its boxes. They are given the
 * tensor's own size. The boxes then come in its pixels, as other models' do, letterbox or not.
 */
Values usualValues(const std::string &name, size_t elements)
{
    if (containsAny(name, {"pixel_mask"}) || (containsAny(name, {"scale"}) && elements <= 2))
        return {kOne};
    if (containsAny(name, {"_info"}) && elements == 3)
        return {kHeight, kWidth, kOne};
    /* RT-DETR and its heirs put the width first, and everybody else the height. */
    if (containsAny(name, {"size", "shape"}) && elements == 2)
        return containsAny(name, {"orig"}) ? Values{kWidth, kHeight} : Values{kHeight, kWidth};
    return {};
}

/* The port with 1 for each open dimension. */
TensorInfo closed(TensorInfo port)
{
    std::replace(port.shape.begin(), port.shape.end(), int64_t{-1}, int64_t{1});
    return port;
}

} // namespace

std::vector<ExtraInput> planExtraInputs(const Path &file, const Ports &ports,
                                        const ModelHints &hints,
                                        const Setting<std::vector<ExtraInput>> &stated)
{
    if (!stated->empty() && stated->size() + 1 != ports.inputs.size())
        throw Error(
            ErrorKind::Settings,
            "{}: found {} entries, but {} has {} inputs beside the picture. Give one for each.",
            stated.origin(), stated->size(), file.string(), ports.inputs.size() - 1);

    std::vector<ExtraInput> extras;
    for (const TensorInfo &port : ports.inputs) {
        if (&port == &ports.inputs[ports.picture])
            continue;
        const TensorInfo fixed = closed(port);
        if (!stated->empty()) {
            ExtraInput &extra = extras.emplace_back((*stated)[extras.size()]);
            if (fixed.shape == port.shape &&
                TensorInfo{.shape = extra.spec.shape}.elements() != fixed.elements())
                throw Error(ErrorKind::Settings,
                            "{}: found {}, but that input of {} is {}. Give its shape.",
                            stated.origin(), extra.spec.text, file.string(), port.describe());
            if (fixed.shape == port.shape)
                extra.spec.shape = port.shape;
            continue;
        }
        const size_t batch = ports.batch().value_or(1);
        const size_t each = fixed.elements() / (fixed.elements() % batch == 0 ? batch : 1);
        extras.push_back({{.shape = port.shape}, usualValues(hints.namesOf(port.name), each)});
        if (extras.back().values.empty())
            throw Error(ErrorKind::Model,
                        "{}: found {} inputs, and do not know what {} wants. Set extra-inputs to a "
                        "type, shape and values for each but the picture, as in '32F:1:0.5' or "
                        "'64S:1x2:width height'.",
                        file.string(), ports.inputs.size(), port.describe());
    }
    return extras;
}

Tensor makeExtraInput(TensorInfo port, const ExtraInput &input, Size picture, size_t batch)
{
    const bool batched = !port.shape.empty() && port.shape[0] < 0;
    /* A mask for the picture has its size. */
    port.shape = input.spec.shape;
    if (port.shape.size() == 3 && port.shape[1] < 0 && port.shape[2] < 0)
        port.shape = {port.shape[0], picture.height, picture.width};
    if (batched && batch > 1 && !port.shape.empty() && port.shape[0] <= 1)
        port.shape[0] = static_cast<int64_t>(batch);
    port = closed(std::move(port));

    std::vector<float> values(port.elements());
    for (size_t i = 0; i < values.size(); i++) {
        const ExtraInput::Value &value = input.values[i % input.values.size()];
        values[i] = static_cast<float>(value.constant + value.perWidth * picture.width +
                                       value.perHeight * picture.height);
    }
    return Tensor::of(std::move(port), values);
}

} // namespace nnpipe

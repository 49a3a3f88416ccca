#include "backends/openvino/ports.h"

#include <algorithm>
#include <optional>

namespace nnpipe::backend::openvino {

namespace {

/* Nothing if even the rank is unknown. */
using OpenShape = std::optional<NnpipeShape>;

OpenShape shapeOf(const Port *port)
{
    PartialShape partial = {};
    check(api().port_get_partial_shape(port, &partial));
    const Owned<PartialShape> owned(&partial, api().partial_shape_free);
    const auto size = [](const Range &range) { return range.min == range.max ? range.min : -1; };
    if (size(partial.rank) < 0)
        return std::nullopt;
    checkRank(partial.rank.min);
    NnpipeShape shape = {static_cast<uint32_t>(partial.rank.min)};
    std::transform(partial.dims, partial.dims + shape.rank, shape.dims, size);
    return shape;
}

Owned<Port> inputOf(const ov_model *model, size_t index)
{
    return create(api().output_const_port_free, api().model_const_input_by_index, model, index);
}

/* A model that does not take the shape stays as it was. */
bool reshape(const ov_model *model, size_t index, const NnpipeShape &shape)
{
    std::array<Range, NNPIPE_MAX_RANK> dims = {};
    for (uint32_t i = 0; i < shape.rank; i++)
        dims[i] = {shape.dims[i], shape.dims[i]};
    const PartialShape partial = {{shape.rank, shape.rank}, dims.data()};
    return api().model_reshape_by_port_indexes(model, &index, &partial, 1) == kOk;
}

/* Takes the sides that `shape` leaves open from the known port. */
void fillIn(OpenShape &shape, const NnpipeShape &known)
{
    if (!shape && known.rank > 1)
        shape = known;
    for (uint32_t i = 0; shape && shape->rank == known.rank && i < known.rank; i++) {
        if (shape->dims[i] < 0)
            shape->dims[i] = known.dims[i];
    }
}

} // namespace

ElementTypes::ElementTypes(const ov_core *core)
{
    /* By NnpipeType. Each is an input of an IR that does nothing. */
    constexpr std::array kNames = {"f32", "f16", "f64", "u8",  "i8",
                                   "i16", "i32", "i64", "u16", "boolean"};
    static_assert(kNames.size() == NNPIPE_TYPE_BOOL);
    std::string xml = R"(<net name="types" version="11"><layers>)";
    for (size_t i = 0; i < kNames.size(); i++) {
        xml += R"(<layer type="Parameter" version="opset1" id=")" + std::to_string(i) +
               R"(" name=")" + kNames[i] + R"("><data shape="" element_type=")" + kNames[i] +
               R"("/><output><port id="0" precision="UNSPECIFIED"/></output></layer>)";
    }
    xml += R"(<layer type="Result" version="opset1" id="99" name="end"><input><port id="0"/>)"
           R"(</input></layer></layers><edges>)"
           R"(<edge from-layer="0" from-port="0" to-layer="99" to-port="0"/></edges></net>)";

    ov_model *read = nullptr;
    check(api().core_read_model_from_memory_buffer(core, xml.data(), xml.size(), nullptr, &read),
          "cannot read its own format", "Install its IR front end.", NNPIPE_ERROR_RUNTIME);
    const Owned<ov_model> model(read, api().model_free);
    for (size_t i = 0; i < codes_.size(); i++)
        check(api().port_get_element_type(inputOf(read, i).get(), &codes_[i]));
}

NnpipeType ElementTypes::ours(ElementType type) const
{
    const auto *found = std::find(codes_.begin(), codes_.end(), type);
    return found == codes_.end() ? NNPIPE_TYPE_UNSUPPORTED
                                 : static_cast<NnpipeType>(found - codes_.begin() + 1);
}

bool isFixed(const NnpipeShape &shape)
{
    return std::all_of(shape.dims, shape.dims + shape.rank, [](int64_t size) { return size > 0; });
}

void narrowInputs(const ov_model *model, std::span<const NnpipeTensorInfo> known, bool frozen)
{
    size_t count = 0;
    check(api().model_inputs_size(model, &count));
    for (size_t i = 0; i < count; i++) {
        const Owned<Port> port = inputOf(model, i);
        OpenShape shape = shapeOf(port.get());
        if (shape && isFixed(*shape))
            continue;

        const std::string name = textFrom(api().port_get_any_name, port.get());
        for (const NnpipeTensorInfo &tensor : known) {
            if (count == 1 || name == tensor.name || name == std::string(tensor.name) + ":0")
                fillIn(shape, tensor.shape);
        }
        if (!shape && frozen && count == 1)
            shape = {4, {1, -1, -1, -1}};
        if (!shape)
            continue;
        if (shape->rank > 1 && shape->dims[0] < 0)
            shape->dims[0] = 1;

        /* The first convolution takes only the right number of channels. */
        const auto takes = [&](int64_t channels) {
            NnpipeShape tried = *shape;
            tried.dims[3] = channels;
            return reshape(model, i, tried);
        };
        const bool guess = frozen && shape->rank == 4 && shape->dims[1] < 0 && shape->dims[3] < 0;
        if (!guess || !(takes(3) || takes(1)))
            reshape(model, i, *shape);
    }
}

void Ports::read(const ov_compiled_model *model, const Accessors &get,
                 const std::vector<Name> &wanted, const ElementTypes &types)
{
    size_t count = 0;
    check(get.count(model, &count));
    for (const Name &name : wanted) {
        Port *port = nullptr;
        if (get.byName(model, name.inModel.c_str(), &port) != kOk)
            break;
        handles.emplace_back(port, api().output_const_port_free);
        names.push_back(name.shown);
    }
    if (handles.size() != count || wanted.size() != count) {
        handles.clear();
        names.clear();
        for (size_t i = 0; i < count; i++) {
            handles.push_back(create(api().output_const_port_free, get.byIndex, model, i));
            const std::string name = textFrom(api().port_get_any_name, handles.back().get());
            names.push_back(name.empty() ? std::to_string(i) : name);
        }
    }

    for (size_t i = 0; i < count; i++) {
        ElementType type = {};
        check(api().port_get_element_type(handles[i].get(), &type));
        const NnpipeShape shape = shapeOf(handles[i].get()).value_or(NnpipeShape{1, {-1}});
        tensors.push_back({names[i].c_str(), types.ours(type), shape});
    }
}

} // namespace nnpipe::backend::openvino

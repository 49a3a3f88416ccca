#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "backends/openvino/api.h"

namespace nnpipe::backend::openvino {

/* Intel has renumbered the element types more than once, so the library is asked for them. */
class ElementTypes
{
public:
    explicit ElementTypes(const ov_core *core);

    NnpipeType ours(ElementType type) const;
    ElementType theirs(NnpipeType type) const { return codes_.at(type - 1); }

private:
    std::array<ElementType, NNPIPE_TYPE_BOOL> codes_ = {};
};

/*
 * Closes what can be closed of the inputs' open dimensions, since fixed shapes run faster and an
 * NPU needs them. In a frozen graph, a picture of unknown shape becomes NHWC.
 */
void narrowInputs(const ov_model *model, std::span<const NnpipeTensorInfo> known, bool frozen);

bool isFixed(const NnpipeShape &shape);

/* A compiled model's inputs, or its outputs. */
struct Ports {
    struct Name {
        std::string shown;
        std::string inModel;
    };

    struct Accessors {
        decltype(Api::compiled_model_inputs_size) count;
        decltype(Api::compiled_model_input_by_index) byIndex;
        decltype(Api::compiled_model_input_by_name) byName;
    };

    /* They get these names and this order if all are found, and otherwise OpenVINO's. */
    void read(const ov_compiled_model *model, const Accessors &get, const std::vector<Name> &wanted,
              const ElementTypes &types);

    std::vector<Owned<Port>> handles;
    std::deque<std::string> names;
    std::vector<NnpipeTensorInfo> tensors;
};

} // namespace nnpipe::backend::openvino

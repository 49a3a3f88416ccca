#pragma once

#include <map>
#include <vector>

#include "backends/tflite/api.h"

namespace nnpipe::backend::tflite {

struct Offload {
    int32_t nodes = 0;
    int32_t offloadedNodes = 0;
    int32_t subgraphs = 0;
};

/*
 * A delegate that hands the graph to another, and reads the execution plan before and after. The C
 * API has no other view of the plan. Further delegates before and after the real one would do too,
 * but would make the runtime prepare its kernels again, which is when some compile the model.
 */
class Observer
{
public:
    /* With null, it only counts the nodes. */
    explicit Observer(TfLiteDelegate *inner);
    Observer(const Observer &) = delete;
    Observer &operator=(const Observer &) = delete;

    TfLiteDelegate *delegate() { return reinterpret_cast<TfLiteDelegate *>(&table_); }

    /* Includes the bodies of loops and branches. */
    Offload offload() const;

    /*
     * Whether the main graph's tensor gets its shape only while the model runs. Ask after the
     * tensors have been allocated.
     */
    bool isShapedByRun(const Tensor &tensor) const;

private:
    static Status prepare(Context *context, DelegateTable *table) noexcept;
    Status observe(Context *context);

    DelegateTable table_ = {};
    DelegateTable *inner_;
    std::map<const Context *, Offload> graphs_;
    const Context *mainGraph_ = nullptr;
    /* The tensors that each node of the main graph writes, in the order of execution. */
    std::vector<std::vector<int>> written_;
};

} // namespace nnpipe::backend::tflite

#include "backends/tflite/observer.h"

#include <algorithm>
#include <exception>

namespace nnpipe::backend::tflite {

namespace {

Status apply(DelegateTable &delegate, Context *context)
{
    return delegate.prepare ? delegate.prepare(context, &delegate)
                            : delegate.opaque->prepare(context, &delegate, delegate.opaque->data);
}

} // namespace

Observer::Observer(TfLiteDelegate *inner) : inner_(reinterpret_cast<DelegateTable *>(inner))
{
    table_.data = this;
    table_.prepare = prepare;
    table_.flags = kAllowDynamicTensors;
    if (inner_)
        table_.flags = inner_->prepare ? inner_->flags : inner_->opaque->flags;
}

Offload Observer::offload() const
{
    Offload sum;
    for (const auto &[context, graph] : graphs_) {
        sum.nodes += graph.nodes;
        sum.offloadedNodes += graph.offloadedNodes;
        sum.subgraphs += graph.subgraphs;
    }
    return sum;
}

/* The runtime stops working out shapes at the first node that has a dynamic output. */
bool Observer::isShapedByRun(const Tensor &tensor) const
{
    bool stopped = false;
    for (const std::vector<int> &outputs : written_) {
        stopped = stopped || std::any_of(outputs.begin(), outputs.end(), [&](int index) {
                      return index >= 0 && mainGraph_->tensors[index].allocation == kDynamic;
                  });
        if (std::count(outputs.begin(), outputs.end(), &tensor - mainGraph_->tensors) > 0)
            return stopped;
    }
    return false;
}

/* Some delegates throw, and the runtime is built without exceptions. */
Status Observer::prepare(Context *context, DelegateTable *table) noexcept
{
    try {
        return static_cast<Observer *>(table->data)->observe(context);
    } catch (const std::exception &exception) {
        context->reportError(context, "%s", exception.what());
    } catch (...) {
        context->reportError(context, "it threw an exception");
    }
    return kError;
}

Status Observer::observe(Context *context)
{
    IntArray *plan = nullptr;
    if (context->getExecutionPlan(context, &plan) != kOk)
        return kError;
    Offload graph = {plan->size, plan->size, 0};
    if (const Status status = inner_ ? apply(*inner_, context) : kOk; status != kOk)
        return status;
    if (context->getExecutionPlan(context, &plan) != kOk)
        return kError;

    std::vector<std::vector<int>> written;
    for (const int index : plan->values()) {
        Node *node = nullptr;
        Registration *registration = nullptr;
        if (context->getNodeAndRegistration(context, index, &node, &registration) != kOk)
            return kError;
        if (registration->builtinCode == kDelegateOperator)
            graph.subgraphs++;
        else
            graph.offloadedNodes--;
        written.emplace_back(node->outputs->values().begin(), node->outputs->values().end());
    }

    /* The main graph comes first. A resized graph comes again. */
    graphs_[context] = graph;
    if (!mainGraph_ || mainGraph_ == context) {
        mainGraph_ = context;
        written_ = std::move(written);
    }
    return kOk;
}

} // namespace nnpipe::backend::tflite

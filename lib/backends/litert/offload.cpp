#include "backends/litert/offload.h"

namespace nnpipe::backend::litert {

int countNodes(Model *model)
{
    const char *action = "count the nodes";
    size_t graphs = 0;
    size_t sum = 0;
    check(api().GetNumModelSubgraphs(model, &graphs), action);
    for (size_t i = 0; i < graphs; i++) {
        Subgraph *graph = nullptr;
        size_t nodes = 0;
        check(api().GetModelSubgraph(model, i, &graph), action);
        check(api().GetNumSubgraphOps(graph, &nodes), action);
        sum += nodes;
    }
    return static_cast<int>(sum);
}

Offload offloadOf(CompiledModel *compiled, Hardware hardware, int modelNodes)
{
    const char *action = "count the nodes";
    Offload offload;
    const Metrics *metrics = nullptr;
    size_t count = 0;
    check(api().CompiledModelGetDelegationMetrics(compiled, &metrics), action);
    check(api().GetDelegationMetricsTotalNodeCount(metrics, &offload.nodes), action);
    check(api().GetNumDelegationMetricsAccelerators(metrics, &count), action);
    for (size_t i = 0; i < count; i++) {
        const AcceleratorMetrics *one = nullptr;
        int kind = 0;
        int nodes = 0;
        int subgraphs = 0;
        check(api().GetDelegationMetricsAccelerator(metrics, i, &one), action);
        check(api().GetAcceleratorDelegationMetricsHardwareType(one, &kind), action);
        check(api().GetAcceleratorDelegationMetricsDelegatedNodeCount(one, &nodes), action);
        check(api().GetAcceleratorDelegationMetricsPartitionCount(one, &subgraphs), action);
        if (kind & hardware) {
            offload.offloadedNodes += nodes;
            offload.subgraphs += subgraphs;
        }
    }
    /* LiteRT counts after a plug-in has made one node of each part that it compiled. */
    if (hardware == kNpu && offload.offloadedNodes > 0 && modelNodes > offload.nodes) {
        offload.offloadedNodes += modelNodes - offload.nodes;
        offload.nodes = modelNodes;
    }
    return offload;
}

} // namespace nnpipe::backend::litert

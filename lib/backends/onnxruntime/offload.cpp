#include "backends/onnxruntime/offload.h"

#include <algorithm>
#include <charconv>

#include "backends/onnxruntime/model_nodes.h"

namespace nnpipe::backend::ort {

namespace {

/* A provider with kernels takes nodes one by one, which says nothing of how they hang together. */
Offload withKernels(int32_t nodes, int32_t taken)
{
    return {nodes, taken, taken == 0 ? 0 : (taken == nodes ? 1 : -1)};
}

/* Counts a subgraph's nodes, without the Transposes that were added for a provider's layout. */
class NodeCounter
{
public:
    explicit NodeCounter(const char *modelPath) : modelPath_(modelPath) {}

    int32_t count(const OrtEpAssignedSubgraph *subgraph)
    {
        const OrtEpAssignedNode *const *nodes = nullptr;
        size_t size = 0;
        check(api().EpAssignedSubgraph_GetNodes(subgraph, &nodes, &size));
        return static_cast<int32_t>(std::count_if(
            nodes, nodes + size, [this](const OrtEpAssignedNode *node) { return !isAdded(node); }));
    }

private:
    bool isAdded(const OrtEpAssignedNode *node)
    {
        const char *type = nullptr;
        check(api().EpAssignedNode_GetOperatorType(node, &type));
        if (type != std::string_view("Transpose"))
            return false;
        const char *name = nullptr;
        check(api().EpAssignedNode_GetName(node, &name));
        if (!inFile_)
            inFile_ = readModelNodes(modelPath_);
        return !inFile_->empty() &&
               std::ranges::count(*inFile_, "Transpose (" + std::string(name) + ")") == 0;
    }

    const char *modelPath_;
    std::optional<std::vector<std::string>> inFile_;
};

/* From version 24. It counts after the basic optimisations, and before providers fuse nodes. */
Offload readAssignment(const OrtSession *session, const Provider &provider, const char *modelPath)
{
    const OrtEpAssignedSubgraph *const *subgraphs = nullptr;
    size_t count = 0;
    if (!reasonOf(api().Session_GetEpGraphAssignmentInfo(session, &subgraphs, &count)).empty() ||
        count == 0)
        return {};

    NodeCounter counter(modelPath);
    Offload offload = {0, 0, 0};
    for (size_t i = 0; i < count; i++) {
        const char *type = nullptr;
        check(api().EpAssignedSubgraph_GetEpName(subgraphs[i], &type));
        const int32_t nodes = counter.count(subgraphs[i]);
        offload.nodes += nodes;
        /* A plug-in may have one name for its devices and another for its sessions. */
        if (provider.library ? type != std::string_view("CPUExecutionProvider")
                             : type == provider.type) {
            offload.taken += nodes;
            offload.subgraphs++;
        }
    }
    return provider.compiles ? offload : withKernels(offload.nodes, offload.taken);
}

int32_t numberAfter(std::string_view text, std::string_view words)
{
    const size_t place = text.find(words);
    int32_t number = -1;
    if (place != std::string_view::npos)
        std::from_chars(text.data() + place + words.size(), text.data() + text.size(), number);
    return number;
}

/* QNN, VSINPU and NNAPI log their partition in the same words. */
Offload readSummary(const LogCapture &log)
{
    const std::string_view line = log.after("umber of partitions supported by ");
    const size_t last = line.find("nodes supported by ");
    if (last == std::string_view::npos)
        return {};
    return {numberAfter(line, "nodes in the graph: "), numberAfter(line.substr(last), ": "),
            numberAfter(line, ": ")};
}

/* The final graph, in which a compiled subgraph is one node. */
struct Placement {
    bool logged = false;
    /* Whether one provider has it all, in which case the nodes are not listed. */
    bool whole = false;
    /* -1 where the oldest versions say only that the provider has them all. */
    int32_t own = 0;
    /* As in readModelNodes(). */
    std::vector<std::string> others;

    void add(bool isOwn, std::string_view node)
    {
        /* The runtime adds these between devices. */
        if (node.starts_with("Memcpy"))
            return;
        if (isOwn)
            own++;
        else
            others.emplace_back(node);
    }
};

Placement readPlacement(const LogCapture &log, const Provider &provider)
{
    Placement placement;
    bool isOwn = false;
    int32_t listed = 0;
    for (const LogCapture::Line &line : log.lines()) {
        std::string_view text = line.text;
        text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
        const bool names = provider.library
                               ? text.find("[CPUExecutionProvider]") == std::string_view::npos
                               : text.find("[" + provider.type + "]") != std::string_view::npos;
        if (listed > 0) {
            placement.add(isOwn, text);
            listed--;
        } else if (text == "Node placements") {
            placement = {.logged = true};
        } else if (text.starts_with("All nodes placed on [") ||
                   text.starts_with("All nodes have been placed on [")) {
            placement.whole = true;
            placement.own = names ? numberAfter(text, "Number of nodes: ") : 0;
        } else if (text.starts_with("Node(s) placed on [")) {
            isOwn = names;
            listed = numberAfter(text, "Number of nodes: ");
        } else if (const size_t start = text.find("]: [");
                   text.starts_with("Provider: [") && start != std::string_view::npos) {
            /* The older form is "Provider: [TYPE]: [Conv (a), Relu (b), ]". */
            text.remove_prefix(start + 4);
            for (size_t end = 0; (end = text.find("), ")) != std::string_view::npos;
                 text.remove_prefix(end + 3))
                placement.add(names, text.substr(0, end + 1));
        }
    }
    /* A log in some other form must not pass for a refusal. */
    placement.logged &= placement.whole || placement.own > 0 || !placement.others.empty();
    return placement;
}

/*
 * A compiling provider has the file's nodes, less those that are left. That holds only if the ones
 * that are left are the file's own, and not fusions of some unknown number.
 */
Offload subtractRest(const Placement &placement, const char *modelPath)
{
    std::vector<std::string> nodes = readModelNodes(modelPath);
    std::vector<std::string> others = placement.others;
    std::ranges::sort(nodes);
    std::ranges::sort(others);
    const auto total = static_cast<int32_t>(nodes.size());
    if (nodes.size() <= others.size() || !std::ranges::includes(nodes, others))
        return {.subgraphs = placement.own};
    return {total, total - static_cast<int32_t>(others.size()), placement.own};
}

Offload readLog(const LogCapture &log, const Provider &provider, const char *modelPath)
{
    const Placement placement = readPlacement(log, provider);
    const auto others = static_cast<int32_t>(placement.others.size());
    if (placement.logged && placement.own == 0)
        return {.taken = 0, .subgraphs = 0};
    if (const Offload summary = readSummary(log); summary.nodes >= 0)
        return summary;
    if (!placement.logged)
        return {};
    if (provider.compiles)
        return subtractRest(placement, modelPath);
    if (placement.own > 0)
        return withKernels(placement.own + others, placement.own);
    Offload offload = subtractRest(placement, modelPath);
    offload.subgraphs = 1;
    return offload;
}

} // namespace

void recordPlacement(OrtSessionOptions *options)
{
    const bool recorded = api().Session_GetEpGraphAssignmentInfo != nullptr;
    if (recorded)
        check(api().AddSessionConfigEntry(options, "session.record_ep_graph_assignment_info", "1"));
    check(api().SetSessionLogSeverityLevel(options, recorded ? kLogWarning : kLogVerbose));
}

Offload countOffload(const OrtSession *session, const Provider &provider, const LogCapture &log,
                     const char *modelPath)
{
    return api().Session_GetEpGraphAssignmentInfo ? readAssignment(session, provider, modelPath)
                                                  : readLog(log, provider, modelPath);
}

} // namespace nnpipe::backend::ort

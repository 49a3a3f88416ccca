#include "runtime/session.h"

namespace nnpipe {

std::optional<double> Offload::share() const
{
    if (offloadedNodes == 0)
        return 0;
    if (offloadedNodes < 0 || nodes <= 0)
        return std::nullopt;
    return static_cast<double>(offloadedNodes) / nodes;
}

std::string Offload::describe() const
{
    if (offloadedNodes < 0)
        return "offloaded nodes unknown";
    const std::string total = nodes < 0 ? "" : fmt::format(" of {}", nodes);
    if (offloadedNodes == 0)
        return fmt::format("0{} nodes offloaded", total);
    return fmt::format(
        "{}{} nodes offloaded{}", offloadedNodes, total,
        subgraphs < 0 ? ", subgraphs unknown"
                      : fmt::format(" in {} subgraph{}", subgraphs, subgraphs == 1 ? "" : "s"));
}

std::string SessionInfo::describe() const
{
    std::string text =
        fmt::format("{} {} with {}, device {}", backend, runtimeVersion,
                    delegate == "none" ? "no delegate" : "the delegate " + delegate, device);
    if (threads > 0)
        text += fmt::format(", {} thread{}", threads, threads == 1 ? "" : "s");
    text += ", " + offload.describe();
    if (cache == "hit")
        text += ", compiled model from the cache";
    return text;
}

BackendError::BackendError(Cause cause, const Path &file, std::string reason)
    : Error(cause == Cause::Model ? ErrorKind::Model : ErrorKind::Runtime, "{}: {}", file.string(),
            reason),
      cause_(cause), reason_(std::move(reason))
{
}

std::optional<size_t> plausibleBytes(DataType type, const Shape &shape)
{
    constexpr size_t kLargest = size_t{1} << 31;
    size_t bytes = sizeOf(type);
    for (const int64_t dimension : shape) {
        if (dimension < 0 || static_cast<size_t>(dimension) > kLargest ||
            __builtin_mul_overflow(bytes, dimension, &bytes))
            return std::nullopt;
    }
    return bytes <= kLargest ? std::optional(bytes) : std::nullopt;
}

} // namespace nnpipe

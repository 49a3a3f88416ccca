#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "core/tensor.h"
#include "runtime/instance_limits.h"
#include "runtime/settings.h"

namespace nnpipe {

/* What one backend is asked to load. */
struct SessionRequest {
    std::string backend;
    Path module;
    Path file;
    /* Empty where the user named none. */
    std::string delegate;
    Options options;
    /* 0 leaves the choice to the backend. */
    uint32_t threads = 0;
    std::vector<TensorInfo> knownInputs;
    std::vector<TensorInfo> knownOutputs;
    /* Other files that hold parts of the model. */
    std::vector<Path> companions;
    /* Empty for no cache. */
    Path compiledCache;
    /* These two are for a remote model. The timeout is in seconds. */
    std::string credentials;
    double timeout = 0;
};

/* How much of the graph the delegate took. A count is -1 where the runtime will not tell. */
struct Offload {
    int32_t nodes = -1;
    int32_t offloadedNodes = -1;
    int32_t subgraphs = -1;

    std::optional<double> share() const;
    /* As in "82 of 88 nodes offloaded in 2 subgraphs". */
    std::string describe() const;

    bool operator==(const Offload &) const = default;
};

struct SessionInfo {
    static constexpr uint32_t kMostInFlight = 16;

    std::string backend;
    std::string runtimeVersion;
    std::string delegate;
    std::string device;
    uint32_t threads = 0;
    Offload offload;
    /* Of the compiled model: "hit", "miss", or "none" if the backend asked for no cache. */
    std::string cache;
    std::vector<TensorInfo> inputs;
    std::vector<TensorInfo> outputs;
    std::vector<std::string> warnings;
    /* The most pictures that an open batch takes, or 0 for any number. */
    uint64_t maxBatch = 0;
    /* How many runs may overlap. */
    uint32_t maxInFlight = 1;
    /* Whether the model normalises its picture by itself. */
    bool takesPixels = false;
    /* Whether its only output is rows of x1, y1, x2, y2 in pixels, score and class. */
    bool givesDetections = false;

    /* As in "tflite 2.9.0 with xnnpack on CPU, 1 thread, 60 of 64 nodes offloaded". */
    std::string describe() const;
};

/* A failure of a backend or of its runtime, after which another backend might do better. */
class BackendError : public Error
{
public:
    /* Contract is for a backend that breaks the rules of its table. */
    enum class Cause { Runtime, Model, Delegate, Option, Contract, Crash, Hang, Unavailable };

    BackendError(Cause cause, const Path &file, std::string reason);

    Cause cause() const { return cause_; }
    /* The text without the model's path. */
    const std::string &reason() const { return reason_; }

private:
    Cause cause_;
    std::string reason_;
};

/* An inference that gave nothing since the worker or server is gone. The next may work again. */
class LostInference : public BackendError
{
public:
    LostInference(const BackendError &error, bool report)
        : BackendError(error), firstReport_(report)
    {
    }

    /* False if the user has been told of this failure, or asked for it by stopping. */
    bool isFirstReport() const { return firstReport_; }

private:
    bool firstReport_;
};

/* For a runtime that suppresses boxes by itself. Each is negative to leave the model's own. */
struct Thresholds {
    float score = -1;
    float iou = -1;
};

struct SessionCounters {
    /* Blocks of tensor memory. */
    uint64_t allocations = 0;
    /* Inputs that were not in memory that the runtime can read. */
    uint64_t copies = 0;
    uint64_t restarts = 0;
    /* The worker's process id, or 0. */
    int worker = 0;
};

/*
 * A model that a backend has loaded. Every method is thread-safe. The session supplies the memory
 * for inputs, so that an implementation can place it where its runtime reads it without a copy.
 */
class Session
{
public:
    virtual ~Session() = default;

    virtual const SessionInfo &info() const = 0;
    virtual std::shared_ptr<TensorMemory> allocateInput(size_t bytes) = 0;
    /* The outputs own their memory, and may outlive the session. `stop` ends a run in a worker,
     * and one that waits for a server. */
    virtual Tensors run(const Tensors &inputs, Thresholds thresholds,
                        const std::stop_token &stop) = 0;
    virtual SessionCounters counters() const = 0;

    /* Both are 1 unless the number of its instances is left to the scheduler. */
    virtual InstanceLimits instanceLimits() const { return {}; }
    /* Loads the model once more, for one caller at a time. False if it cannot or should not. */
    virtual bool addInstance(const std::stop_token &) { return false; }
};

/* The size of a tensor, unless a dimension is open or it is beyond what any model needs. */
std::optional<size_t> plausibleBytes(DataType type, const Shape &shape);

} // namespace nnpipe

#pragma once

#include <memory>
#include <string>
#include <vector>

#include <armnn/IRuntime.hpp>

#include "backends/common/adapter.h"

namespace nnpipe::backend::arm {

/* Sessions share one, since a runtime unregisters the loadable backends when it ends. */
std::shared_ptr<armnn::IRuntime> sharedRuntime();

void probeBackends(const NnpipeProbe &probe);

/* Arm NN's words as part of one line. */
std::string oneLine(std::string text);

/* Where an optimised network runs. */
struct Placement {
    std::string delegate = "none";
    std::string device = "CPU";
    uint32_t threads = 1;
    int32_t layers = -1;
    int32_t offloadedLayers = -1;
};

/* The list of backends and their options. Making one checks that all of them are there. */
class Plan
{
public:
    Plan(const armnn::IRuntime &runtime, const NnpipeOpenParams &params);

    armnn::IOptimizedNetworkPtr optimize(const armnn::INetwork &network) const;
    Placement placementOf(const armnn::IOptimizedNetwork &network) const;
    /* Throws, and blames the delegate if more than the reference backend was asked for. */
    [[noreturn]] void refuse(const std::string &reason) const;

private:
    void chooseBackends(const NnpipeOpenParams &params);
    void readOptions(const NnpipeOpenParams &params);
    bool uses(const char *backend) const;

    const armnn::IRuntime &runtime_;
    std::vector<armnn::BackendId> backends_;
    bool named_ = false;
    bool fastMath_ = false;
    bool halfFloats_ = false;
    uint32_t threads_;
    std::string cacheFile_;
};

} // namespace nnpipe::backend::arm

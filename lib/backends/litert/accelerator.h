#pragma once

#include <map>

#include "backends/common/adapter.h"
#include "backends/litert/api.h"

namespace nnpipe::backend::litert {

/* Turns a delegate's name and its options into what LiteRT takes. */
class AcceleratorChoice
{
public:
    AcceleratorChoice(std::string delegate, const NnpipeOpenParams &params);

    static void probe(const NnpipeProbe &probe);

    const std::string &delegate() const { return delegate_; }
    Hardware hardware() const { return hardware_; }

    /* Throws if the accelerator is not in it, where LiteRT would use the CPU. */
    Owned<Environment> createEnvironment(const NnpipeOpenParams &params);
    Owned<Options> createOptions(uint32_t threads) const;
    /* Known once there is an environment. */
    const std::string &device() const { return device_; }

    /* Throws a Failure that says "the delegate NAME ", then `what`, then the remedy. */
    [[noreturn]] void fail(const std::string &what) const;

private:
    void readOption(const std::string &key, const std::string &value);
    void findVulkanDevice(const NnpipeOpenParams &params);

    std::string delegate_;
    Hardware hardware_ = kCpu;
    std::string device_ = "CPU";
    std::string dispatchFolder_;
    std::string compilerPluginFolder_;
    std::string cacheFolder_;
    /* Lines of TOML, by the name under which a part of LiteRT looks for them. */
    std::map<std::string, std::string> settings_;
};

} // namespace nnpipe::backend::litert

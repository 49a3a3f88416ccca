#pragma once

#include <string>
#include <vector>

#include "backends/openvino/api.h"

namespace nnpipe::backend::openvino {

/* Where a compiled model runs. */
struct Placement {
    std::string delegate = "none";
    std::string device = "CPU";
    uint32_t threads = 0;
    int32_t offloadedNodes = -1;
    int32_t subgraphs = -1;
};

/* The device that the user named. Making one checks that it is there, and configures the core. */
class Device
{
public:
    Device(const ov_core *core, const NnpipeOpenParams &params);

    static void probe(const ov_core *core, const NnpipeProbe &probe);

    Owned<ov_compiled_model> compile(const ov_model *model) const;
    Placement placementOf(const ov_compiled_model *compiled, int32_t nodes) const;

private:
    void findMembers();
    void setDefaults(const NnpipeOpenParams &params);
    void setOption(const std::string &key, const char *value) const;
    bool isOnlyCpu() const;

    const ov_core *core_;
    /* As OpenVINO spells it, such as "GPU.1" or "HETERO:GPU,CPU". */
    std::string name_;
    /* "AUTO", "HETERO" and the like, or empty. */
    std::string dispatcher_;
    /* The real devices that may get work. */
    std::vector<std::string> members_;
    uint32_t threads_;
};

} // namespace nnpipe::backend::openvino

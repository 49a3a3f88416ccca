#pragma once

#include <optional>

#include "backends/onnxruntime/log.h"
#include "backends/onnxruntime/provider.h"

namespace nnpipe::backend::ort {

/* A session of the runtime that is on the provider that the user asked for, and on no other. */
class LoadedModel
{
public:
    explicit LoadedModel(const NnpipeOpenParams &params);

    OrtSession *session() const { return session_.get(); }
    /* Fills in everything but the ports. */
    void describe(NnpipeSessionInfo &info) const;
    /* Throws if a run failed for this reason, or left its device. */
    void checkRun(const std::string &reason, const LogCapture &log) const;

private:
    void load(const NnpipeOpenParams &params);
    Owned<OrtSessionOptions> makeOptions(const NnpipeOpenParams &params);
    /* Gives the reason if it fails. */
    std::string open(const char *path, const OrtSessionOptions *options);
    void openOnProvider(const NnpipeOpenParams &params, const Provider &provider,
                        OrtSessionOptions *options, const LogCapture &log);

    uint32_t threads_;
    Owned<OrtEnv> environment_;
    /* None on the plain CPU. It must outlive the session. */
    std::optional<Provider> provider_;
    Owned<OrtSession> session_;
    Offload offload_;
    bool cacheWasFilled_ = false;
};

} // namespace nnpipe::backend::ort

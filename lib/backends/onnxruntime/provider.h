#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/onnxruntime/api.h"

/* Execution providers, which are this runtime's delegates. */
namespace nnpipe::backend::ort {

/* -1 is unknown. */
struct Offload {
    int32_t nodes = -1;
    int32_t taken = -1;
    int32_t subgraphs = -1;
};

/* The options that are meant for the provider, in order. */
class Options
{
public:
    /* Null if it is not set. */
    const std::string *find(std::string_view key) const;
    std::string get(std::string_view key, const std::string &otherwise) const;
    void setDefault(const std::string &key, const std::string &value);
    std::optional<std::string> take(std::string_view key);
    int takeInteger(const char *key, int otherwise, int least, int most);
    /* Throws if any option is left. `known` names those that there are. */
    void refuseRest(const std::string &owner, const std::string &known) const;

    const auto &pairs() const { return pairs_; }
    std::vector<const char *> keys() const;
    std::vector<const char *> values() const;

private:
    std::vector<std::pair<std::string, std::string>> pairs_;
};

/* What a provider is added to. */
struct Request {
    const NnpipeOpenParams &params;
    OrtEnv *environment;
    OrtSessionOptions *session;
    uint32_t threads;
    Options options;
};

/* A provider that has been added to a session's options. */
struct Provider {
    /* As in `delegate`: "cuda". */
    std::string name;
    /* As the runtime has it: "CUDAExecutionProvider". */
    std::string type;
    std::string device = "unknown";
    /* What to try when it refuses a model. */
    std::string remedy = "Check its driver, its libraries and 'options', or set delegate to none.";
    /* Whether it turns each subgraph that it takes into one node, as opposed to having kernels. */
    bool compiles = true;
    /* The partition, where that was settled when the model was compiled. */
    Offload precompiled;
    /* The host's cache folder, if it is in use. */
    std::string cache;
    /* A file in there, which is the model with the provider's part compiled, or is to become it. */
    std::string context;
    /* Keeps a plug-in registered. */
    std::shared_ptr<void> library;
};

/* Each of these throws a Failure if the provider is missing or refuses its options. */
Provider addBuiltIn(Request &request);
Provider addPlugin(Request &request);
Provider addTidl(Request &request);

void probeBuiltIn(const NnpipeProbe &probe);
void probeTidl(const NnpipeProbe &probe);

std::string lowerCase(std::string_view text);
/* "cuda" for "CUDAExecutionProvider" or "Cuda". */
std::string shortName(std::string_view name);

/* Throws for a failure to add the provider, and tells a wrong option from a refusal. */
void checkAdded(OrtStatus *status, const Provider &provider, const Options &options);

/*
 * Gives the provider its threads and its cache, unless the options do, and names its device. A
 * plug-in states its own version, and has its device chosen already.
 */
void applyDefaults(Request &request, Provider &provider,
                   const std::optional<std::string> &pluginVersion = {});

/* Whether the provider is known to run single nodes with kernels of its own. */
bool hasKernels(std::string_view name);

void warn(const NnpipeOpenParams &params, const std::string &text);

} // namespace nnpipe::backend::ort

#include "stand_in.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include <dlfcn.h>

namespace stand_in {

namespace {

using Words = std::vector<std::string>;
using Strings = const char *const *;
using Logger = void (*)(void *, int, const char *, const char *, const char *, const char *);
using Pairs = std::map<std::string, std::string>;

struct Base {
    const void *(*getApi)(uint32_t);
    const char *(*getVersionString)();
};

/* The script's lines by their first field. Tabs separate the fields. */
std::map<std::string, std::vector<Words>> script;
void *const *realTable;
std::array<void *, 512> table;

Logger logger;
int environmentLevel;
int sessionLevel;
bool recording;
bool registered;
/* Those of the session that is being set up. */
Words appended;
std::string engine;

template <typename Result = Status, typename... Args>
Result real(size_t slot, Args... args)
{
    return reinterpret_cast<Result (*)(Args...)>(realTable[slot])(args...);
}

template <typename Lambda>
void replace(size_t slot, Lambda lambda)
{
    table.at(slot) = reinterpret_cast<void *>(+lambda);
}

std::string pathOf(const char *name)
{
    const char *folder = std::getenv("NNPIPE_STAND_IN");
    require(folder, "NNPIPE_STAND_IN names a folder");
    return std::string(folder) + "/" + name;
}

bool has(const Words &words, const std::string &word)
{
    return std::find(words.begin(), words.end(), word) != words.end();
}

int apiVersion()
{
    return std::stoi(script.at("version")[0][1]);
}

Pairs pairsOf(Strings keys, Strings values, size_t count)
{
    Pairs pairs;
    for (size_t i = 0; i < count; i++) {
        require(*keys[i] && *values[i], "keys and values are not empty");
        require(pairs.emplace(keys[i], values[i]).second, "each key comes once");
    }
    return pairs;
}

std::string join(const Pairs &pairs)
{
    std::string text;
    for (const auto &[key, value] : pairs)
        text.append("\t").append(key).append("=").append(value);
    return text;
}

Status createSession(const void *environment, const char *path, const void *options, void **session)
{
    if (appended.empty())
        return real(7, environment, path, options, session);
    if (!engine.empty()) {
        const bool cached = std::ifstream(engine).good();
        record(cached ? "read engine" : "built engine");
        if (cached && script.contains("stale-engine"))
            return makeError("TensorRT EP could not deserialize engine from cache: " + engine);
        std::ofstream(engine) << "engine";
    }
    if (script.contains("refuse-model"))
        return makeError(script["refuse-model"][0][0]);
    for (const Words &line : script["print"])
        std::puts(line[0].c_str());
    for (const Words &line : script["log"]) {
        const int level = std::stoi(line[1]);
        if (level >= (line[0] == "session" ? sessionLevel : environmentLevel))
            logger(nullptr, level, "onnxruntime", "", "", line[2].c_str());
    }
    return real(7, environment, path, options, session);
}

void replaceSessionCalls()
{
    replace(4, [](Logger function, void *data, int level, const char *name, void **out) {
        logger = function;
        environmentLevel = level;
        return real(4, function, data, 3, name, out);
    });
    table[7] = reinterpret_cast<void *>(createSession);
    replace(10, [](void **out) {
        appended.clear();
        engine.clear();
        sessionLevel = environmentLevel;
        recording = false;
        return real(10, out);
    });
    replace(22, [](void *, int level) -> Status {
        sessionLevel = level;
        return nullptr;
    });
    replace(23, [](void *options, int level) {
        record("optimization\tlevel=" + std::to_string(level));
        return real(23, options, level);
    });
    replace(125, [](const char ***names, int *count) -> Status {
        const Words &providers = script.at("providers")[0];
        *count = static_cast<int>(providers.size());
        *names = new const char *[providers.size()];
        for (size_t i = 0; i < providers.size(); i++)
            (*names)[i] = providers[i].c_str();
        return nullptr;
    });
    replace(126, [](const char **names, int) -> Status {
        delete[] names;
        return nullptr;
    });
    replace(130, [](void *options, const char *key, const char *value) -> Status {
        const std::string name = key;
        recording |= name == "session.record_ep_graph_assignment_info" && *value == '1';
        record("config\t" + name + "=" + value);
        return name.starts_with("ep.") ? nullptr : real(130, options, key, value);
    });
}

/* The calls around an object that holds options start with the one that appends. */
template <size_t First>
void replaceOptionCalls()
{
    static constexpr const char *kName = First == 170 ? "Tensorrt" : "CUDA";
    replace(First, [](void *, const Pairs *options) {
        if (options->contains("trt_engine_cache_enable") &&
            options->at("trt_engine_cache_enable") == "1")
            engine = options->at("trt_engine_cache_path") + "/model.engine";
        return append(kName, join(*options));
    });
    replace(First + 1, [](Pairs **out) -> Status {
        *out = new Pairs;
        return nullptr;
    });
    replace(First + 2, [](Pairs *options, Strings keys, Strings values, size_t count) -> Status {
        *options = pairsOf(keys, values, count);
        for (const auto &[key, value] : *options) {
            if (key != "device_id" && !key.starts_with(First == 170 ? "trt_" : "cudnn_"))
                return makeError("Unknown provider option: \"" + key + "\".");
            if (key == "device_id" && value > "1")
                return makeError(
                    "Failed to parse provider option \"device_id\": Invalid device ID");
        }
        return nullptr;
    });
    replace(First + 4, [](Pairs *options) { delete options; });
}

void replaceProviderCalls()
{
    replaceOptionCalls<170>();
    replaceOptionCalls<204>();
    replace(216, [](void *, const char *name, Strings keys, Strings values, size_t count) {
        const std::string word = name;
        if (word != "QNN" && word != "XNNPACK" && word != "SNPE")
            return makeError("Unknown provider name. Currently supported values are 'SNPE'...");
        return append(word == "XNNPACK" ? "Xnnpack" : word, join(pairsOf(keys, values, count)));
    });
    replace(275, [](void *, Strings keys, Strings values, size_t count) {
        return append("OpenVINO", join(pairsOf(keys, values, count)));
    });
}

/* Gives the lines as an array of pointers, which serve as the runtime's opaque objects. */
Status list(const char *kind, const Words *const **items, size_t *count)
{
    static std::vector<const Words *> pointers;
    pointers.clear();
    for (const Words &line : script[kind])
        pointers.push_back(&line);
    *items = pointers.data();
    *count = pointers.size();
    return nullptr;
}

/* A device's line has its provider, its type and its name in OpenVINO. */
void replacePluginCalls()
{
    replace(297, [](const Words *device, const char *key) -> const char * {
        return key == std::string("ov_device") && device->size() > 2 ? (*device)[2].c_str()
                                                                     : nullptr;
    });
    replace(301, [](void *, const char *, const char *path) -> Status {
        require(!registered && *path == '/', "a library is registered once, by its whole path");
        registered = true;
        return nullptr;
    });
    replace(302, [](void *, const char *) -> Status {
        require(registered, "only a registered library is unregistered");
        registered = false;
        record("unregistered");
        return nullptr;
    });
    replace(303, [](const void *, const Words *const **devices, size_t *count) {
        return list(registered ? "device" : "nothing", devices, count);
    });
    replace(304,
            [](void *, void *, const Words *const *devices, size_t deviceCount, Strings keys,
               Strings values, size_t count) -> Status {
                require(registered && deviceCount == 1, "a plug-in gets one of its devices");
                appended.push_back((*devices[0])[0]);
                record(appended.back() + "\ttype=" + (*devices[0])[1] +
                       join(pairsOf(keys, values, count)));
                return nullptr;
            });
    replace(307, [](const Words *device) { return std::stoi((*device)[1]); });
    replace(312, [](const Words *device) { return (*device)[0].c_str(); });
    replace(314, [](const Words *device) { return device; });
    replace(316, [](const Words *device) { return device; });
}

/* A subgraph's line has its provider, then its nodes' operators. */
void replaceAssignmentCalls()
{
    replace(407, [](const void *, const Words *const **subgraphs, size_t *count) {
        return recording ? list("subgraph", subgraphs, count) : makeError("it was not recorded");
    });
    replace(408, [](const Words *subgraph, const char **name) -> Status {
        *name = (*subgraph)[0].c_str();
        return nullptr;
    });
    replace(409, [](const Words *subgraph, const char *const **nodes, size_t *count) -> Status {
        static std::vector<const char *> operators;
        operators.clear();
        for (size_t i = 1; i < subgraph->size(); i++)
            operators.push_back((*subgraph)[i].c_str());
        *nodes = operators.data();
        *count = operators.size();
        return nullptr;
    });
    for (const size_t slot : {410, 412}) {
        replace(slot, [](const char *node, const char **text) -> Status {
            *text = node;
            return nullptr;
        });
    }
}

void load()
{
    std::ifstream file(pathOf("script"));
    for (std::string line; std::getline(file, line);) {
        std::istringstream fields(line);
        std::string field;
        std::getline(fields, field, '\t');
        Words &words = script[field].emplace_back();
        while (std::getline(fields, field, '\t'))
            words.push_back(field);
    }

    void *library = dlopen("libonnxruntime.so.1", RTLD_NOW | RTLD_LOCAL);
    require(library, "the real library loads");
    const auto getBase = reinterpret_cast<const Base *(*)()>(dlsym(library, "OrtGetApiBase"));
    realTable = static_cast<void *const *>(getBase()->getApi(24));
    require(realTable, "the real library has version 24");

    const std::map<int, size_t> sizes = {{8, 170}, {14, 239}, {15, 255}, {20, 285}, {24, 415}};
    const size_t size = sizes.at(apiVersion());
    std::copy_n(realTable, size, table.begin());
    replaceSessionCalls();
    replaceProviderCalls();
    replacePluginCalls();
    replaceAssignmentCalls();
    for (size_t slot = size; slot < table.size(); slot++)
        replace(slot, [] { require(false, "only this version's functions are called"); });
}

} // namespace

void require(bool condition, const std::string &rule)
{
    if (condition)
        return;
    std::fprintf(stderr, "The stand-in requires that %s.\n", rule.c_str());
    std::abort();
}

void record(const std::string &call)
{
    std::ofstream(pathOf("calls"), std::ios::app) << call << '\n';
}

Status append(const std::string &provider, const std::string &options)
{
    require(has(script.at("providers")[0], provider + "ExecutionProvider"),
            provider + " is in the build");
    require(!has(appended, provider), provider + " is appended once");
    if (script.contains("refuse-provider"))
        return makeError(script["refuse-provider"][0][0]);
    appended.push_back(provider);
    record(provider + options);
    return nullptr;
}

Status makeError(const std::string &text)
{
    return real(0, 1, text.c_str());
}

STAND_IN_EXPORT const void *OrtGetApiBase()
{
    static const Base kBase = {
        [](uint32_t version) -> const void * {
            require(static_cast<int>(version) <= apiVersion(), "no newer version is asked for");
            return static_cast<const void *>(table.data());
        },
        [] { return script.at("version")[0][0].c_str(); },
    };
    if (!realTable)
        load();
    return &kBase;
}

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_CUDA(void *, int device)
{
    return append("CUDA", "\tdevice_id=" + std::to_string(device));
}

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_Tensorrt(void *, int device)
{
    return append("Tensorrt", "\tdevice_id=" + std::to_string(device));
}

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_OpenVINO(void *, const char *device)
{
    return append("OpenVINO", std::string("\tdevice_type=") + device);
}

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_ArmNN(void *, int arena)
{
    return append("ArmNN", "\tuse_arena=" + std::to_string(arena));
}

STAND_IN_EXPORT Status OrtSessionOptionsAppendExecutionProvider_VSINPU(void *)
{
    return append("VSINPU", "");
}

} // namespace stand_in

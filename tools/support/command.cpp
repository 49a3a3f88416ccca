#include "tools/support/command.h"

#include <cstring>
#include <sstream>

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "config/keys.h"
#include "model/model.h"

namespace nnpipe {

std::pair<std::string, std::string> splitSetting(const std::string &setting)
{
    const size_t equals = setting.find('=');
    const std::string name = setting.substr(0, equals);
    const Key *key = findKey(name);
    if (!key) {
        std::vector<std::string> names;
        for (const Key &known : allKeys())
            names.emplace_back(known.name);
        throw Error(ErrorKind::Settings, "--set {}: there is no such key. {}", name,
                    suggestChoices(name, names));
    }
    if (equals == std::string::npos)
        throw Error(ErrorKind::Settings, "--set {}: there is no value. Write KEY=VALUE.", name);
    return {key->name, setting.substr(equals + 1)};
}

Value valueOf(const Key &key, const std::string &text)
{
    Value value{.text = text, .origin = std::string("--set ") + key.name};
    if (key.type != Key::Type::Map)
        return value;
    value.kind = Value::Kind::Map;
    std::string name;
    for (const std::string &piece : split(text, ',')) {
        const size_t equals = piece.find('=');
        if (equals == std::string::npos && name.empty())
            throw Error(ErrorKind::Settings, "{}: found '{}', but wanted NAME=VALUE,NAME=VALUE.",
                        value.origin, text);
        /* A piece with no name goes on with the last value, as in backends=GpuAcc,CpuAcc. */
        if (equals == std::string::npos) {
            value.entries[name] += "," + piece;
        } else {
            name = piece.substr(0, equals);
            value.entries[name] = piece.substr(equals + 1);
        }
    }
    return value;
}

Description describeGiven(const std::string &model, const std::vector<std::string> &settings)
{
    Description given{{{model}, "the command line"}};
    for (const std::string &setting : settings) {
        const auto [name, text] = splitSetting(setting);
        const Key &key = *findKey(name);
        key.assign(given, valueOf(key, text));
    }
    return given;
}

Json runtimeOf(const Model &model)
{
    const SessionInfo &info = model.session().info();
    const auto count = [](int32_t number) { return number < 0 ? Json() : Json(number); };
    return {{"backend", info.backend},
            {"version", info.runtimeVersion},
            {"delegate", info.delegate},
            {"device", info.device},
            {"threads", info.threads},
            {"nodes", count(info.offload.nodes)},
            {"offloaded_nodes", count(info.offload.offloadedNodes)},
            {"subgraphs", count(info.offload.subgraphs)},
            {"cache", info.cache},
            {"fell_back", model.fellBack()},
            {"summary", info.describe()}};
}

Json readJson(const Path &path, const char *role)
{
    /* COCO's annotations for training are about half of this. */
    constexpr size_t kLargest = size_t{1} << 30;
    std::istringstream text(cleanText(readStart(path, role, kLargest), path.string(), role));
    try {
        Json json;
        text >> json;
        return json;
    } catch (const Json::exception &error) {
        throw Error(ErrorKind::Settings,
                    "{}: the {} is not valid JSON ({}). Correct it, or name another file.",
                    path.string(), role, std::strchr(error.what(), ']') + 2);
    }
}

void remark(const std::string &text)
{
    /* It may come while a progress bar is on the line. */
    fmt::print(stderr, "{}nnpipe: {}\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
}

} // namespace nnpipe

#include "command.h"

#include <algorithm>
#include <cstring>
#include <sstream>

#include <unistd.h>

#include <glib.h>

#include "config/keys.h"
#include "core/error.h"
#include "core/handle.h"
#include "core/text.h"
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

std::string dumpJson(const Json &json, int indent)
{
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void printJson(const Json &json)
{
    fmt::print("{}\n", dumpJson(json));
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

void writeFile(const Path &path, std::string_view content)
{
    GError *failure = nullptr;
    g_file_set_contents(path.c_str(), content.data(), std::ssize(content), &failure);
    if (const Handle<GError, g_error_free> error{failure})
        throw Error(ErrorKind::Output,
                    "{}: cannot write the file: {}. Name a file in a folder that is writable.",
                    path.string(), error->message);
}

void remark(const std::string &text)
{
    /* It may come while a progress bar is on the line. */
    fmt::print(stderr, "{}nnpipe: {}\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
}

std::vector<Path> listFolder(const Path &folder)
{
    std::vector<Path> entries;
    std::error_code failed;
    std::filesystem::directory_iterator entry(folder, failed);
    for (; !failed && entry != decltype(entry)(); entry.increment(failed)) {
        if (!entry->path().filename().string().starts_with('.'))
            entries.push_back(entry->path());
    }
    if (failed)
        throw Error(ErrorKind::NotFound, "{}: cannot list the folder: {}. Check the path.",
                    folder.string(), failed.message());
    std::sort(entries.begin(), entries.end(),
              [](const Path &a, const Path &b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    return entries;
}

} // namespace nnpipe

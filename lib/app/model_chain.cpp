/* A model's entry as the properties of its three elements. */

#include <algorithm>

#include "app/chain.h"
#include "core/text.h"

namespace nnpipe::app {

namespace {

std::string asJson(const std::vector<std::string> &names)
{
    std::vector<std::string> items;
    for (const std::string &name : names) {
        std::string &item = items.emplace_back("\"");
        for (const char c : name) {
            const bool special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
            item += special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
        }
        item += '"';
    }
    return "[" + join(items, ",") + "]";
}

/* Empty if the choice leaves the key unset. GStreamer knows only the usual spellings. */
std::string textOf(const ModelConfig::Choice &choice)
{
    const Key &key = *choice.key;
    Description parsed;
    key.assign(parsed, choice.value);
    const Setting<std::string> usual = key.show(parsed);
    if (parsed.inference.options)
        return structureOf("options", *parsed.inference.options);
    if (key.type != Key::Type::Text)
        return *usual;
    if (choice.value.kind == Value::Kind::Text)
        return choice.value.text;
    if (parsed.postprocess.labels)
        return asJson((*parsed.postprocess.labels)->names);
    return usual && !parsed.preprocess.scale ? *usual : join(choice.value.items, ",");
}

} // namespace

Chain modelChain(const ModelConfig &model, const ModelTraits &traits, const std::string &prefix,
                 const std::vector<Property> &defaults)
{
    Chain trio = {{"nnpreproc", {{"name", prefix + "-pre"}}},
                  {"nninfer", {{"name", prefix + "-infer"}, {"model", *model.path}}},
                  {"nnpostproc", {{"name", prefix + "-post"}}}};
    const auto set = [&](const Key &key, const std::string &text) {
        if (!text.empty())
            trio.at(static_cast<size_t>(key.section)).properties.push_back({key.name, text});
    };
    for (const ModelConfig::Choice &choice : model.choices) {
        if (traits.detector || !choice.onlyForDetectors)
            set(*choice.key, textOf(choice));
    }
    for (const Property &property : defaults) {
        if (const Key &key = *findKey(property.name); !key.show(traits.settings))
            set(key, property.value);
    }
    return trio;
}

} // namespace nnpipe::app

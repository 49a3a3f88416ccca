/* A model's entry as the properties of its three elements. */

#include <algorithm>

#include "app/chain.h"
#include "config/setting_text.h"
#include "core/text.h"

namespace nnpipe::app {

/* GStreamer knows only the usual spellings. */
std::string propertyText(const Choice &choice)
{
    const Key &key = *choice.key;
    Description parsed;
    key.assign(parsed, choice.value);
    const Setting<std::string> usual = key.show(parsed);
    if (key.type == Key::Type::Map && usual)
        return structureOf(key.name, choice.value.entries);
    if (key.type != Key::Type::Text)
        return *usual;
    if (choice.value.kind == Value::Kind::Text)
        return choice.value.text;
    if (parsed.postprocess.labels)
        return inQuotes((*parsed.postprocess.labels)->names);
    return usual && !parsed.preprocess.scale ? *usual : join(choice.value.items, ",");
}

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
    for (const Choice &choice : model.choices) {
        if (traits.detector || !choice.onlyForDetectors)
            set(*choice.key, propertyText(choice));
    }
    for (const Property &property : defaults) {
        if (const Key &key = *findKey(property.name); !key.show(traits.settings))
            set(key, property.value);
    }
    return trio;
}

} // namespace nnpipe::app

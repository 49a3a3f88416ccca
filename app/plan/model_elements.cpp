/* A model's entry as the properties of its three elements. */

#include <algorithm>

#include "app/plan/element_list.h"
#include "base/text.h"
#include "config/setting_text.h"

namespace nnpipe::app {

/* GStreamer knows only the usual spellings. */
std::string propertyText(const PropertyOverride &propertyOverride)
{
    const Key &key = *propertyOverride.key;
    Description parsed;
    key.assign(parsed, propertyOverride.value);
    const Setting<std::string> usual = key.show(parsed);
    if (key.type == Key::Type::Map && usual)
        return structureOf(key.name, propertyOverride.value.entries);
    if (key.type != Key::Type::Text)
        return *usual;
    if (propertyOverride.value.kind == Value::Kind::Text)
        return propertyOverride.value.text;
    if (parsed.postprocess.labels)
        return inQuotes((*parsed.postprocess.labels)->names);
    return usual && !parsed.preprocess.scale ? *usual : join(propertyOverride.value.items, ",");
}

ElementList modelElements(const ModelConfig &model, const ModelTraits &traits,
                          const std::string &prefix, const std::vector<Property> &defaults)
{
    ElementList modelStage = {{"nnpreproc", {{"name", prefix + "-pre"}}},
                              {"nninfer", {{"name", prefix + "-infer"}, {"model", *model.path}}},
                              {"nnpostproc", {{"name", prefix + "-post"}}}};
    const auto set = [&](const Key &key, const std::string &text) {
        if (!text.empty())
            modelStage.at(static_cast<size_t>(key.section)).properties.push_back({key.name, text});
    };
    for (const PropertyOverride &propertyOverride : model.overrides) {
        if (traits.detector || !propertyOverride.onlyForDetectors)
            set(*propertyOverride.key, propertyText(propertyOverride));
    }
    for (const Property &property : defaults) {
        if (const Key &key = *findKey(property.name); !key.show(traits.settings))
            set(key, property.value);
    }
    return modelStage;
}

} // namespace nnpipe::app

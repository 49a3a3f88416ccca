#include "app/plan/live_settings.h"

#include <algorithm>

namespace nnpipe::app {

/* A new `blur` always gets a new inference pipeline, so that no frame that is on its way can get
 * past it. */
bool changesInPlace(const Key &key)
{
    return key.live && key.section == Section::Postprocess && &key != findKey("blur");
}

LiveSettings liveSettingsFor(const ElementSpec &node, const ModelTraits &traits,
                             const Description &running)
{
    const Description wanted = layered(traits.description, traits.defaults);
    LiveSettings settings;
    for (const Key &key : allKeys()) {
        if (!changesInPlace(key))
            continue;
        Property &property = settings.properties.emplace_back(key.name);
        if (const auto own = std::ranges::find(node.properties, property.name, &Property::name);
            own != node.properties.end()) {
            property.value = own->value;
        } else if (!key.isSame(traits.description, running) ||
                   (key.type == Key::Type::Flag && key.show(running))) {
            /* A flag's property has no value for "not set". */
            property.value = *key.show(wanted);
            settings.suffice = settings.suffice && key.show(wanted);
        }
    }
    return settings;
}

} // namespace nnpipe::app

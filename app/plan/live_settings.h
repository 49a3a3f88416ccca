#pragma once

#include "app/plan/plan.h"

namespace nnpipe::app {

/* Whether a reload changes this setting of a running nnpostproc, and does not replace that. */
bool changesInPlace(const Key &key);

/* What brings a running nnpostproc in line with a new plan. */
struct LiveSettings {
    /* One for each key that changes in place. An empty value stands for "not set". */
    std::vector<Property> properties;
    /* False if no value of a property can undo what the running model's description says. */
    bool suffice = true;
};

/*
 * `node` and `traits` are the new plan's. A model keeps the description that it was loaded with,
 * which is `running`, so what has changed there becomes a property.
 */
LiveSettings liveSettingsFor(const ElementSpec &node, const ModelTraits &traits = {},
                             const Description &running = {});

} // namespace nnpipe::app

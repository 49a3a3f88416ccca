#pragma once

#include <string>

#include "base/files.h"
#include "decode/settings.h"
#include "draw/settings.h"
#include "preproc/settings.h"
#include "privacy/settings.h"
#include "publish/settings.h"
#include "results/settings.h"
#include "runtime/settings.h"
#include "schedule/settings.h"
#include "zones/settings.h"

namespace nnpipe {

/* A name for a model as the user gave it, and the folder that it is relative to. */
struct ModelReference {
    std::string text;
    Path base;

    bool operator==(const ModelReference &) const = default;
};

/* Those of nninfer. */
struct InferenceSettings : SessionSettings, ScheduleSettings {
    bool operator==(const InferenceSettings &) const = default;
};

/* Those of nnpostproc. */
struct PostprocessSettings : DecodeSettings,
                             FilterSettings,
                             ZoneSettings,
                             PrivacySettings,
                             DrawSettings,
                             PublishSettings,
                             ResultSettings {
    bool givesEvents() const { return counts() || hasScript(); }
    bool operator==(const PostprocessSettings &) const = default;
};

/*
 * The form that every source of settings takes: a file, a model's metadata, or properties. Each
 * feature declares its own in its settings.h, and is given only those.
 */
struct Description {
    Setting<ModelReference> model;
    PreprocessSettings preprocess;
    InferenceSettings inference;
    PostprocessSettings postprocess;
    /* The model's name in results. It has no key, since an element has a `name` of its own. */
    Setting<std::string> name;

    bool operator==(const Description &) const = default;
};

} // namespace nnpipe

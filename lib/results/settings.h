#pragma once

#include "core/setting.h"

namespace nnpipe {

constexpr int kDefaultTextVotes = 50;

/* Per stream: what is added to the models' results. The word `none` gives an empty path. */
struct ResultSettings {
    Setting<std::string> script;
    Setting<std::string> gallery;
    Setting<int> textVotes;

    bool hasScript() const { return !script->empty(); }
    bool operator==(const ResultSettings &) const = default;
};

} // namespace nnpipe

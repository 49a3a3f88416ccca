#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/description.h"
#include "core/model_hints.h"
#include "graph/graph.h"

namespace nnpipe {

/* What a model's file, and a .modelinfo beside it, say. Anything that the user says comes first. */
struct Embedded {
    /* Its size applies only to a model with a dynamic input size. */
    Description description;
    ModelHints hints;
    /* Warnings about metadata that could not be used. */
    std::vector<std::string> warnings;
};

/* `graph` is absent if the file is in none of the formats that we read. */
Embedded readEmbedded(const Path &file, const std::optional<Graph> &graph);

} // namespace nnpipe

#pragma once

#include <optional>

#include "eval/offline_runner.h"
#include "tools/subcommands.h"

namespace nnpipe {

/* What `nnpipe verify` compares with. Any part may be missing. */
struct Reference {
    std::optional<Picture> picture;
    std::optional<Tensor> input;
    Tensors outputs;
    std::optional<FrameResults> results;
    /* Whether it was made by another model file, which may lay out and round its tensors its own
     * way. */
    bool otherFile = false;
};

/* The one that the options name, or else the known answer beside the model. */
Reference findReference(const VerifyOptions &options, const OfflineRunner &runner);

/* Stores the model's own answer for the picture, and returns the folder. */
Path saveKnownAnswer(const VerifyOptions &options, const OfflineRunner &runner);

} // namespace nnpipe

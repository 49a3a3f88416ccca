#pragma once

#include "core/description.h"
#include "core/installation.h"

namespace nnpipe {

/* A model's file with what is written down about it. */
struct ModelSource {
    /* For results: the file's stem, or the zoo's name for it. */
    std::string name;
    Path file;
    Description description;
    /* Of what was written down but cannot be honoured. */
    std::vector<std::string> warnings;
};

/* Follows a description, folder, bare file, JeVois entry or zoo name. It never downloads. */
ModelSource findModel(const ModelReference &reference, const Installation &installation);

} // namespace nnpipe

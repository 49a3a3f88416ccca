#pragma once

#include "config/importers/embedded_metadata.h"

namespace nnpipe {

/* Lays what GStreamer's .modelinfo file beside the model says, if there is one, over `embedded`. */
void applyModelInfo(const Path &model, Embedded &embedded);

} // namespace nnpipe

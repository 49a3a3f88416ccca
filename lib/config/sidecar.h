#pragma once

#include "config/description.h"

namespace nnpipe {

/*
 * Reads a description that the user has not named: one beside a model, or in its folder. It may
 * have come with a download, so it is refused if it names an output, a host, a credential or code.
 */
Description readSidecar(const Path &file);

} // namespace nnpipe

#pragma once

#include "config/model_source.h"

namespace nnpipe {

/* A model on an inference server. This checks the URL's form, and connects to nothing. */
ModelSource remoteModel(const std::string &url, const std::string &origin);

} // namespace nnpipe

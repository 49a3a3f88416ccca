#pragma once

#include "config/importers/jevois_zoo.h"
#include "config/model_source.h"

namespace nnpipe {

/* The entry in our own terms, with JeVois's defaults. The model's file need not exist. */
ModelSource sourceOf(const JevoisEntry &entry);

} // namespace nnpipe

#pragma once

#include "core/installation.h"
#include "publish/link.h"

namespace nnpipe {

/* Loads the module for mqtt or kafka, so that only those who publish pay for its libraries. */
Connect loadBrokerModule(const std::string &protocol, const Installation &installation);

} // namespace nnpipe

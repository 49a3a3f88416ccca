#pragma once

#include "base/installation.h"
#include "publish/broker_connection.h"

namespace nnpipe {

/* Loads the module for mqtt or kafka, so that its libraries are needed only for publishing. */
Connect loadBrokerModule(const std::string &protocol, const Installation &installation);

} // namespace nnpipe

#pragma once

#include "base/installation.h"
#include "publish/broker_connection.h"

namespace nnpipe {

/* Loads the module for mqtt or kafka, so that only those who publish pay for its libraries. */
Connect loadBrokerModule(const std::string &protocol, const Installation &installation);

} // namespace nnpipe

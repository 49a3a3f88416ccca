#pragma once

#include "publish/broker_connection.h"

namespace nnpipe {

/*
 * From `file`. For a broker, an empty one stands for that which NNPIPE_BROKER_CREDENTIALS names,
 * and what the file leaves out comes from the environment. Errors quote nothing that the file holds
 * but paths.
 */
Credentials readCredentials(std::string file, const BrokerAddress &address = {});

} // namespace nnpipe

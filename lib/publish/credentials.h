#pragma once

#include "publish/broker_connection.h"

namespace nnpipe {

/*
 * From `file`, or if that is empty from the one that NNPIPE_BROKER_CREDENTIALS names. What the file
 * leaves out comes from the environment. Errors quote nothing that the file holds but paths.
 */
Credentials readCredentials(std::string file);

} // namespace nnpipe

#pragma once

#include <cstdint>

namespace nnpipe {

/* How many cores this process may run on. */
uint32_t usableCores();

} // namespace nnpipe

#include "core/events.h"

#include <random>

#include <fmt/core.h>

namespace nnpipe {

IdSource::IdSource()
{
    /* Boards that start from one image and have no clock differ only in this. */
    std::random_device entropy("/dev/urandom");
    prefix_ = fmt::format("{:08x}{:08x}-", entropy(), entropy());
}

} // namespace nnpipe

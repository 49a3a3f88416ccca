/* The app's library needs this of whatever links it. No test here loads a model or keeps counts. */

#include "gst/elements.h"

namespace nnpipe {

Installation installation()
{
    return {};
}

} // namespace nnpipe

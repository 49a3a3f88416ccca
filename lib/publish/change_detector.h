#pragma once

#include "core/results.h"

namespace nnpipe {

/* Detects when the set of things in view changes. It ignores motion and scores. */
class ChangeDetector
{
public:
    /* True for the first frame that has results, and for any with an event. */
    bool isChange(const FrameResults &results);

private:
    std::optional<std::string> last_;
};

} // namespace nnpipe

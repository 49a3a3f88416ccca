#pragma once

#include "core/results.h"

namespace nnpipe {

/* Tells when what is in view changes. Motion and scores are no change. */
class ChangeDetector
{
public:
    /* True for the first frame that has results, and for any with an event. */
    bool isChange(const FrameResults &results);

private:
    std::optional<std::string> last_;
};

} // namespace nnpipe

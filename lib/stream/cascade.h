#pragma once

#include <map>

#include "model/postprocessor.h"
#include "stream/pass.h"

namespace nnpipe {

/* What a second model last found in each of the first one's detections. */
class Cascade
{
public:
    /* Decodes a pass that is done. `stage` is how many trios come before this one. */
    void take(const Pass &pass, Postprocessor &postprocessor, unsigned stage);
    /* Decodes what it remembers again, after the settings have changed. */
    void retake(Postprocessor &postprocessor, unsigned stage);

    /* Forgets what was found in frames before this time. */
    void expire(StreamTime oldest);

    /* Nests the findings in the pass's subjects, moved as those have. False if there were none. */
    bool nestIn(Findings &earlier, const Pass &pass) const;

private:
    struct Memory {
        Crop crop;
        StreamTime time;
        Findings findings;
    };

    /* By the parent's identity. */
    std::map<uint64_t, Memory> memories_;
};

} // namespace nnpipe

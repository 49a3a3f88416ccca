#pragma once

#include <map>

#include "stream/scene.h"

namespace nnpipe {

/* What a second model last found in each of the first one's detections. */
class Cascade
{
public:
    /* Decodes a pass that is done. */
    void take(const Pass &pass, Postprocessor &postprocessor, const Scene::Rules &rules);
    /* Decodes what it remembers again, after the settings have changed. */
    void retake(Postprocessor &postprocessor, const Scene::Rules &rules);

    /* Forgets what was found in frames before this time. */
    void expire(StreamTime oldest);

    /* Nests the findings in the pass's subjects, moved as those have. False if there were none. */
    bool nestIn(Findings &earlier, const Pass &pass) const;
    /* What is known of an earlier detection that is at `box` now. Null if nothing is. */
    std::shared_ptr<const Inspection> inspectionIn(uint64_t parent, const Box &box) const;

private:
    struct Memory {
        Crop crop;
        StreamTime time;
        std::shared_ptr<const void> frameToken;
        Findings findings;
        std::shared_ptr<const Inspection> inspection;

        void decode(Postprocessor &postprocessor, const Scene::Rules &rules);
    };

    /* By the parent's identity. */
    std::map<uint64_t, Memory> memories_;
};

} // namespace nnpipe

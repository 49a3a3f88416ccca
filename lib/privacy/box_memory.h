#pragma once

#include <vector>

#include "core/frame_stamp.h"

namespace nnpipe {

/*
 * Keeps an object's box covered after the detector has lost it. A detector misses an object now and
 * then, and a single clear frame would give it away.
 */
class BoxMemory
{
public:
    enum class Effect {
        Cover,
        /*
         * A weak detection is covered in the place of a remembered box. It is covered anywhere if
         * the model skips frames, since it might have passed the threshold in those.
         */
        Weak,
        /* The object is there and needs no cover, so its box is forgotten. */
        Release,
        /*
         * The same for a region in which a later model has found something to hide. It is covered
         * once it is missed, since that model is then not given it.
         */
        CoverIfMissed,
    };

    struct Entry {
        Box box;
        Effect effect = Effect::Cover;
        /* 0 if the object has none. */
        uint64_t objectId = 0;
    };

    struct Frame {
        StreamTime time;
        /* Whether the model skips frames, and whether this one brings a new result. */
        bool sparse = false;
        bool inferred = true;
    };

    /* Returns the boxes to cover. */
    std::vector<Box> update(const std::vector<Entry> &entries, const Frame &frame);

private:
    struct Remembered {
        Box box;
        uint64_t objectId = 0;
        /* When it was last found at all, and with a score that reached the threshold. */
        StreamTime foundAt;
        StreamTime strongAt;
        int misses = 0;
        bool covered = true;
        bool replaced = false;
    };

    /* In the order of their left edges. */
    std::vector<Remembered> boxes_;
};

} // namespace nnpipe

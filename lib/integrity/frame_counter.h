#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "integrity/container_scan.h"

namespace nnpipe {

/*
 * Decides whether a video file has given all of its frames, from what went into its decoder and
 * what came out. Times count from the start of the video, and frames that an edit list hides are
 * not noted. A gap in time is no loss by itself, since good files have gaps too.
 */
class FrameCounter
{
public:
    using Time = std::chrono::nanoseconds;

    struct Loss {
        bool cut = false;
        /* An estimate, or 0 if frames are missing but the file does not show how many. */
        uint64_t missing = 0;
        /* Frames that came, but that their decoder calls corrupt. */
        uint64_t corrupt = 0;
        uint64_t decoded = 0;
        /* The file is sound, and the decoder has dropped frames to catch up with a display. */
        bool late = false;
        /* The file is sound, and its decoder has given only the first of its pictures. */
        bool severalPictures = false;

        /* What follows the name of the file, as in "is cut short: about 9 of 20 frames are
         * missing." */
        std::string describe() const;
        const char *remedy() const;
    };

    void noteCoded(std::optional<Time> time, bool isKeyframe);
    void noteDecoded(std::optional<Time> time, bool isCorrupt);
    /* The decoder has been set to leave out some frames, so those are not missing. */
    void allowSkips() { skips_ = true; }
    /* The decoder has been told that a display gets its frames too late. */
    void noteLate() { late_ = true; }
    /* The stream was ended after the decoder, so the frames that it still held are not missing. */
    void forgetPending();
    uint64_t decoded() const { return decoded_; }

    /* At the end of the file. Nothing if it is whole. */
    std::optional<Loss> findLoss(const ContainerState &container,
                                 std::optional<Time> statedDuration) const;
    /* What follows the name of a file whose first frames no decoder can show. Otherwise empty. */
    std::string describeMissingStart(const ContainerState &container) const;

private:
    uint64_t countUndecoded(const std::vector<Time> &shown, Time period) const;

    uint64_t decoded_ = 0;
    uint64_t corrupt_ = 0;
    bool skips_ = false;
    bool late_ = false;
    bool sawCleanFrame_ = false;
    /* What comes before it cannot be decoded, in a good file that starts between keyframes. */
    std::optional<Time> firstKeyframe_;
    uint64_t codedBeforeKeyframe_ = 0;
    std::vector<Time> codedTimes_;
    std::vector<Time> decodedTimes_;
};

} // namespace nnpipe

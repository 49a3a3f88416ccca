#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

namespace nnpipe {

/* The length that an MP4 file's movie header states, and where that is written. */
struct MovieDuration {
    /* Nothing unless the bytes hold that header, and that of a video track whose media is longer.
     */
    static std::optional<MovieDuration> ofTrimmedMovie(std::span<const uint8_t> bytes);

    /* Writes the length of the longest media in its place, into a copy of those bytes. */
    void lengthen(std::span<uint8_t> bytes) const;

    size_t offset = 0;
    /* In bytes. */
    size_t width = 0;
    std::chrono::duration<double> stated = {};
    /* In the movie's timescale. */
    uint32_t longestMedia = 0;
};

} // namespace nnpipe

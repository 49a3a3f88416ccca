#include "integrity/movie_duration.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>

namespace nnpipe {

namespace {

struct TimedHeader {
    size_t durationAt = 0;
    size_t width = 0;
    double timescale = 0;
    double seconds = 0;
};

/* In mvhd and mdhd, the version and flags are followed by two dates, a timescale and a duration. */
std::optional<TimedHeader> readTimedHeader(std::span<const uint8_t> bytes, size_t typeAt)
{
    constexpr size_t kLongestHeader = 36;
    if (bytes.size() - typeAt < kLongestHeader)
        return std::nullopt;
    const auto numberAt = [&](size_t at, size_t width) {
        return std::accumulate(&bytes[at], &bytes[at] + width, 0.0,
                               [](double number, uint8_t byte) { return 256 * number + byte; });
    };
    const size_t width = bytes[typeAt + 4] == 1 ? 8 : 4;
    const size_t durationAt = typeAt + 12 + 2 * width;
    const double timescale = numberAt(durationAt - 4, 4);
    if (timescale == 0)
        return std::nullopt;
    return TimedHeader{durationAt, width, timescale, numberAt(durationAt, width) / timescale};
}

} // namespace

std::optional<MovieDuration> MovieDuration::ofTrimmedMovie(std::span<const uint8_t> bytes)
{
    const std::string_view text(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    const size_t type = text.find("mvhd");
    if (type == text.npos || type < 8 || text.substr(type - 8, 4) != "moov" ||
        text.find("elst") == text.npos || text.find("mvex") != text.npos)
        return std::nullopt;
    const std::optional<TimedHeader> movie = readTimedHeader(bytes, type);
    const auto spells = [&](size_t at, std::string_view word) {
        return text.substr(std::min(at, text.size())).starts_with(word);
    };
    double longest = 0;
    for (size_t at = type; (at = text.find("mdia", at + 1)) != text.npos;) {
        const size_t handler = text.find("hdlr", at);
        if (handler == text.npos)
            break;
        if (spells(at + 8, "mdhd") && spells(handler + 12, "vide"))
            longest =
                std::max(longest, readTimedHeader(bytes, at + 8).value_or(TimedHeader()).seconds);
        at = handler;
    }
    if (!movie || movie->seconds == 0 || longest <= movie->seconds + 1 / movie->timescale ||
        longest * movie->timescale >= UINT32_MAX - 1)
        return std::nullopt;
    return MovieDuration{movie->durationAt, movie->width,
                         std::chrono::duration<double>(movie->seconds),
                         static_cast<uint32_t>(std::ceil(longest * movie->timescale))};
}

void MovieDuration::lengthen(std::span<uint8_t> bytes) const
{
    for (size_t i = 0; i < width; i++)
        bytes[offset + i] = static_cast<uint8_t>(uint64_t{longestMedia} >> 8 * (width - 1 - i));
}

} // namespace nnpipe

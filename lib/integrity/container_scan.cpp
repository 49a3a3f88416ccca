#include "integrity/container_scan.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/exif.h"

namespace nnpipe {

void ContainerScan::feed(uint64_t offset, std::span<const uint8_t> bytes)
{
    while (!done_) {
        if (const uint64_t at = next_ + filled_; at >= offset && at - offset < bytes.size()) {
            const size_t count =
                std::min<uint64_t>(header_.size() - filled_, bytes.size() - (at - offset));
            std::memcpy(header_.data() + filled_, &bytes[at - offset], count);
            filled_ += count;
        }
        const uint64_t step = readHeader();
        if (step == 0)
            return;
        const size_t kept = filled_ - std::min<uint64_t>(step, filled_);
        std::memmove(header_.data(), header_.data() + filled_ - kept, kept);
        filled_ = kept;
        next_ += step;
        done_ = next_ > kLongestFile || (segmentEnd_ && next_ >= *segmentEnd_);
    }
}

std::optional<uint64_t> ContainerScan::wanted() const
{
    return done_ ? std::nullopt : std::optional(next_ + filled_);
}

ContainerState ContainerScan::finishFrom(const std::filesystem::path &file)
{
    std::ifstream bytes(file, std::ios::binary);
    std::array<char, 4096> block = {};
    std::error_code failed;
    const uint64_t size = std::filesystem::file_size(file, failed);
    while (const std::optional<uint64_t> offset = wanted()) {
        bytes.clear();
        if (*offset >= size || bytes.seekg(static_cast<std::streamoff>(*offset))
                                       .read(block.data(), block.size())
                                       .gcount() == 0)
            break;
        feed(*offset, {reinterpret_cast<const uint8_t *>(block.data()),
                       static_cast<size_t>(bytes.gcount())});
    }
    ContainerState state = stateOf(size);
    state.stopsEarly |= done_ && format_ != Format::Unknown && hidesFrames(bytes, size);
    return state;
}

/* Looks at what follows the last header that could be read. Padding or a trailer there is harmless.
 */
bool ContainerScan::hidesFrames(std::istream &file, uint64_t size) const
{
    constexpr size_t kBlock = 1 << 16;
    constexpr size_t kWord = 4;
    constexpr size_t kZeros = 256;
    const auto readAt = [&](uint64_t offset, size_t count) {
        std::string bytes(count, 0);
        file.clear();
        file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
        bytes.resize(file.gcount());
        return bytes;
    };
    if (next_ < kWord || next_ >= size)
        return false;
    const std::string around = readAt(next_ - kWord, 2 * kWord);
    if (format_ == Format::Matroska && around.ends_with("\x1A\x45\xDF\xA3"))
        return true;
    /* After a loss of power, zeros begin inside a frame. Padding begins after one. */
    const std::string zeros(kWord, 0);
    const bool padded = around.ends_with(zeros) && !around.starts_with(zeros);
    const bool statesNoEnd = fragmented_ || (format_ == Format::Matroska && !segmentEnd_) ||
                             format_ == Format::Transport || format_ == Format::Program ||
                             format_ == Format::Ogg;
    if (statesNoEnd && !inIndex_ && !padded &&
        readAt(next_ + 2 * kWord, kZeros) == std::string(kZeros, 0))
        return true;
    for (uint64_t offset = next_; fragmented_ && offset < size; offset += kBlock - kWord) {
        const std::string block = readAt(offset, kBlock);
        if (block.find("mfhd") != std::string::npos || block.find("mdat") != std::string::npos)
            return true;
    }
    return false;
}

ContainerState ContainerScan::stateOf(uint64_t fileSize) const
{
    const bool allowsTrailer = format_ == Format::Boxes || format_ == Format::Riff ||
                               format_ == Format::Flash || format_ == Format::Asf ||
                               format_ == Format::Jpeg;
    const bool endsInAHeader = !done_ && filled_ > 0 && next_ + filled_ == fileSize &&
                               format_ != Format::Unknown && !allowsTrailer;
    const bool statesDuration = format_ != Format::Transport && format_ != Format::Program &&
                                format_ != Format::Ogg && format_ != Format::Ivf &&
                                format_ != Format::Y4m && format_ != Format::Jpeg;
    /* Videos that play at the same time take turns far more often. */
    constexpr uint64_t kFewestFramesOfAPart = 16;
    const bool inSequence = videoChanges_ == 1 || videoChanges_ * kFewestFramesOfAPart < frames_;
    const bool cut = !inIndex_ && (statedEnd_ > fileSize || endsInAHeader);
    /* A transport stream shows its length only by all of the frames of one video. */
    const bool knowsLength = length_.count() > 0 && (format_ != Format::Transport ||
                                                     (!cut && !done_ && videoChanges_ == 0));
    return {.cut = cut,
            .damaged = damaged_,
            .length = knowsLength ? std::optional(length_) : std::nullopt,
            .statesDuration = statesDuration,
            .stopsEarly = joined_,
            .parts = inSequence ? videoChanges_ + 1 : 1,
            .frames = frames_,
            .framesBeforeKeyframe = videoChanges_ == 0 ? framesBeforeKeyframe_.value_or(0) : 0,
            .severalPictures = holdsSeveralPictures(picture_)};
}

} // namespace nnpipe

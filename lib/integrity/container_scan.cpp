#include "integrity/container_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

namespace nnpipe {

namespace {

/* No file is this long, and no sum of two such numbers overflows. */
constexpr uint64_t kLongestFile = uint64_t{1} << 60;

constexpr uint32_t kEbmlHeader = 0x1A45DFA3;
constexpr uint32_t kSegment = 0x18538067;
constexpr uint32_t kCluster = 0x1F43B675;
/* All that RFC 9559 and its forerunners allow directly in a segment or a cluster. */
constexpr std::array<uint32_t, 19> kMatroskaIds = {
    kEbmlHeader, kSegment,   kCluster,   0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B,
    0x1941A469,  0x1043A770, 0x1254C367, 0xEC,       0xBF,       0xE7,       0xA7,
    0xAB,        0xA3,       0xA0,       0xAF,       0x5854};

constexpr uint8_t kSyncByte = 0x47;
constexpr uint64_t kPacketSize = 188;

bool isText(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

} // namespace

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
    state.stopsEarly = done_ && format_ != Format::Unknown && hidesFrames(bytes, size);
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
                             format_ == Format::Transport;
    if (statesNoEnd && !inIndex_ && !padded &&
        readAt(next_ + 2 * kWord, kZeros) == std::string(kZeros, 0))
        return true;
    for (uint64_t offset = next_; fragmented_ && offset < size; offset += kBlock - kWord) {
        if (readAt(offset, kBlock).find("mfhd") != std::string::npos)
            return true;
    }
    return false;
}

ContainerState ContainerScan::stateOf(uint64_t fileSize) const
{
    const bool endsInAHeader = !done_ && filled_ > 0 && next_ + filled_ == fileSize &&
                               (format_ == Format::Matroska || format_ == Format::Transport);
    return {!inIndex_ && (statedEnd_ > fileSize || endsInAHeader), damaged_, statedFrames_,
            format_ != Format::Transport};
}

uint64_t ContainerScan::readHeader()
{
    if (format_ == Format::Unknown && (filled_ < 12 || !recognise()))
        return 0;
    return format_ == Format::Boxes      ? readBox()
           : format_ == Format::Matroska ? readElement()
           : format_ == Format::Riff     ? readChunk()
           : format_ == Format::Flash    ? readTag()
                                         : readPacket();
}

bool ContainerScan::recognise()
{
    if (spells(4, "ftyp") || spells(4, "moov") || spells(4, "mdat") || spells(4, "wide"))
        format_ = Format::Boxes;
    else if (bigEndian(0, 4) == kEbmlHeader)
        format_ = Format::Matroska;
    else if (spells(0, "RIFF") && spells(8, "AVI "))
        format_ = Format::Riff;
    else if (spells(0, "FLV\1"))
        format_ = Format::Flash;
    else if (header_[0] == kSyncByte || header_[4] == kSyncByte)
        format_ = Format::Transport;
    /* Blu-ray and AVCHD put a time before each packet. */
    prefix_ = header_[0] == kSyncByte ? 0 : 4;
    done_ = format_ == Format::Unknown;
    return !done_;
}

uint64_t ContainerScan::readBox()
{
    const bool large = bigEndian(0, 4) == 1;
    if (filled_ < (large ? 16 : 8))
        return 0;
    /* A size of 0 reaches to the end of the file, and some cameras append data of their own. */
    const uint64_t size = large ? bigEndian(8, 8) : bigEndian(0, 4);
    if (size < 8 || size > kLongestFile ||
        (fragmented_ && !std::all_of(header_.begin() + 4, header_.begin() + 8, isText)))
        return giveUp(false);
    fragmented_ |= spells(4, "moof");
    inIndex_ = fragmented_ && spells(4, "mfra");
    if (spells(4, "mdat") || spells(4, "moof") || spells(4, "moov"))
        statedEnd_ = next_ + size;
    return size;
}

/* An id and a size each have one byte more than they have leading zeros. */
uint64_t ContainerScan::readElement()
{
    const size_t idLength = std::countl_zero(header_[0]) + 1;
    if (filled_ > 0 && idLength > 4)
        return giveUp(true);
    if (filled_ <= idLength)
        return 0;
    const uint64_t id = bigEndian(0, idLength);
    const size_t sizeLength = std::countl_zero(header_.at(idLength)) + 1;
    if (sizeLength > 8 || std::ranges::count(kMatroskaIds, id) == 0)
        return giveUp(true);
    /* Another file has been joined on. */
    if (id == kEbmlHeader && next_ > 0)
        return giveUp(false);
    const size_t length = idLength + sizeLength;
    if (filled_ < length)
        return 0;

    const uint64_t unknown = (uint64_t{1} << (7 * sizeLength)) - 1;
    const uint64_t size = bigEndian(idLength, sizeLength) & unknown;
    const std::optional<uint64_t> end =
        size == unknown ? std::nullopt : std::optional(next_ + length + size);
    if (clusterEnd_ && next_ >= *clusterEnd_)
        clusterEnd_.reset();
    const bool holdsOthers = id == kSegment || id == kCluster;
    if (end ? *end > clusterEnd_.value_or(segmentEnd_.value_or(*end)) : !holdsOthers)
        return giveUp(true);
    statedEnd_ = std::max(statedEnd_, end.value_or(0));
    if (idLength == 4)
        inIndex_ = !holdsOthers;
    if (holdsOthers)
        (id == kSegment ? segmentEnd_ : clusterEnd_) = end;
    return holdsOthers ? length : length + size;
}

uint64_t ContainerScan::readChunk()
{
    constexpr size_t kListHeader = 12;
    constexpr size_t kTotalFramesAt = 24;
    if (filled_ < kListHeader || (spells(0, "avih") && filled_ < kTotalFramesAt + 4))
        return 0;
    const bool amongFrames = next_ < statedEnd_;
    const uint64_t size = littleEndian(4);
    if (!std::all_of(header_.begin(), header_.begin() + 4, isText) ||
        (amongFrames && next_ + 8 + size > statedEnd_))
        return giveUp(amongFrames);
    /* A writer that cannot seek leaves this. */
    if (spells(0, "LIST") && spells(8, "movi") && size != UINT32_MAX)
        statedEnd_ = next_ + 8 + size;
    if (spells(0, "avih"))
        statedFrames_ = littleEndian(kTotalFramesAt);
    return spells(0, "RIFF") || spells(0, "LIST") ? kListHeader : 8 + size + size % 2;
}

/* The file's header and each tag are followed by four bytes with their size. */
uint64_t ContainerScan::readTag()
{
    constexpr std::array<uint8_t, 3> kTypes = {8, 9, 18};
    constexpr size_t kTagHeader = 11;
    if (filled_ < kTagHeader)
        return 0;
    if (next_ == 0)
        return bigEndian(5, 4) + 4;
    if (std::ranges::count(kTypes, header_[0] & 0x1F) == 0 || bigEndian(8, 3) != 0)
        return giveUp(true);
    statedEnd_ = next_ + kTagHeader + bigEndian(1, 3);
    return statedEnd_ + 4 - next_;
}

uint64_t ContainerScan::readPacket()
{
    constexpr unsigned kStuffing = 0x1FFF;
    constexpr uint64_t kPacketsToBeSure = 8;
    if (filled_ < prefix_ + 6)
        return 0;
    const std::span<const uint8_t> packet = std::span(header_).subspan(prefix_);
    /* A packet has a payload or an adaptation field. Raw video of the sync byte's grey has neither.
     */
    if (packet[0] != kSyncByte || (packet[3] & 0x30) == 0) {
        statedEnd_ = 0;
        /* So few packets may be another format's bytes by chance. */
        if (next_ < kPacketsToBeSure * kPacketSize)
            format_ = Format::Unknown;
        return giveUp(format_ == Format::Transport);
    }

    const unsigned stream = bigEndian(prefix_ + 1, 2) & kStuffing;
    const unsigned counter = packet[3] & 0xF;
    const bool hasPayload = packet[3] & 0x10;
    const bool announcesJump = (packet[3] & 0x20) && packet[4] > 0 && (packet[5] & 0x80);
    if (hasPayload && stream != kStuffing) {
        unsigned &last = counters_.emplace(stream, counter).first->second;
        /* A packet may be sent twice. Files that were joined count from 0 or 1 again. */
        damaged_ |= !announcesJump && ((counter - last) & 0xF) > 1 && counter > 1;
        last = counter;
    }
    if (next_ >= kPacketsToBeSure * kPacketSize)
        statedEnd_ = next_ + prefix_ + kPacketSize;
    return prefix_ + kPacketSize;
}

uint64_t ContainerScan::giveUp(bool damaged)
{
    done_ = true;
    damaged_ |= damaged;
    return 0;
}

uint64_t ContainerScan::bigEndian(size_t at, size_t length) const
{
    uint64_t number = 0;
    for (size_t i = at; i < at + length; i++)
        number = number << 8 | header_.at(i);
    return number;
}

uint64_t ContainerScan::littleEndian(size_t at) const
{
    return __builtin_bswap32(static_cast<uint32_t>(bigEndian(at, 4)));
}

bool ContainerScan::spells(size_t at, const char *word) const
{
    return std::memcmp(&header_.at(at), word, 4) == 0;
}

} // namespace nnpipe

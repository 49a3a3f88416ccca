/* The part of ContainerScan that knows each format's headers. */

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/exif.h"
#include "base/text.h"
#include "integrity/container_scan.h"

namespace nnpipe {

namespace {

constexpr uint32_t kEbmlHeader = 0x1A45DFA3;
constexpr uint32_t kSegment = 0x18538067;
constexpr uint32_t kCluster = 0x1F43B675;
/* All that RFC 9559 and its forerunners allow directly in a segment or a cluster. */
constexpr std::array<uint32_t, 19> kMatroskaIds = {
    kEbmlHeader, kSegment,   kCluster,   0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B,
    0x1941A469,  0x1043A770, 0x1254C367, 0xEC,       0xBF,       0xE7,       0xA7,
    0xAB,        0xA3,       0xA0,       0xAF,       0x5854};

/* The first halves of ASF's GUIDs, in the file's order. */
constexpr uint64_t kAsfHeader = 0x3026B2758E66CF11;
constexpr uint64_t kAsfFileProperties = 0xA1DCAB8C47A9CF11;
constexpr uint64_t kAsfData = 0x3626B2758E66CF11;

constexpr uint32_t kMxfKey = 0x060E2B34;

constexpr uint8_t kSyncByte = 0x47;
constexpr uint64_t kPacketSize = 188;
/* A PES packet's header, to the end of its second timestamp. */
constexpr size_t kPesHeaderSize = 19;

/* Some years, which still fit in nanoseconds. */
constexpr uint64_t kMostMicroseconds = uint64_t{1} << 48;

bool isText(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

/* Ogg's: no reflection, and no inversion at either end. */
uint32_t addToChecksum(uint32_t checksum, uint8_t byte)
{
    checksum ^= uint32_t{byte} << 24;
    for (int bit = 0; bit < 8; bit++)
        checksum = checksum << 1 ^ (checksum >> 31 ? 0x04C11DB7 : 0);
    return checksum;
}

/* From the tags of a Y4M file's first line. 0 unless it has 8-bit samples in a usual layout. */
uint64_t y4mFrameSize(const std::string &line)
{
    uint64_t width = 0;
    uint64_t height = 0;
    std::string chroma = "420";
    for (const std::string &tag : split(line, ' ')) {
        if (tag.starts_with('W') || tag.starts_with('H'))
            (tag[0] == 'W' ? width : height) = parseInteger(tag.substr(1), 1, 1 << 20).value_or(0);
        if (tag.starts_with('C'))
            chroma = tag.substr(1);
    }
    const uint64_t half = (width + 1) / 2;
    if (chroma == "420" || chroma == "420jpeg" || chroma == "420mpeg2" || chroma == "420paldv")
        return width * height + 2 * half * ((height + 1) / 2);
    return chroma == "422" ? (width + 2 * half) * height : chroma == "444" ? 3 * width * height : 0;
}

} // namespace

uint64_t ContainerScan::readHeader()
{
    if (format_ == Format::Unknown && (filled_ < 12 || !recognise()))
        return 0;
    switch (format_) {
    case Format::Boxes:
        return readBox();
    case Format::Matroska:
        return readElement();
    case Format::Riff:
        return readChunk();
    case Format::Flash:
        return readTag();
    case Format::Program:
        return readPack();
    case Format::Ogg:
        return next_ < statedEnd_ ? readPageBody() : readPage();
    case Format::Asf:
        return readObject();
    case Format::Mxf:
        return readTriplet();
    case Format::Ivf:
        return readIvfFrame();
    case Format::Y4m:
        return readY4mLine();
    case Format::Jpeg:
        return readJpegMarker();
    case Format::Picture:
        return readPicture();
    default:
        return readPacket();
    }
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
    else if (bigEndian(0, 4) == 0x1BA)
        format_ = Format::Program;
    else if (spells(0, "OggS"))
        format_ = Format::Ogg;
    else if (bigEndian(0, 8) == kAsfHeader)
        format_ = Format::Asf;
    else if (bigEndian(0, 4) == kMxfKey)
        format_ = Format::Mxf;
    else if (spells(0, "DKIF"))
        format_ = Format::Ivf;
    else if (spells(0, "YUV4"))
        format_ = Format::Y4m;
    else if (bigEndian(0, 3) == 0xFFD8FF)
        format_ = Format::Jpeg;
    else if (pictureFormatOf(header_) || spells(0, "II*") || spells(0, "MM\0*"))
        format_ = Format::Picture;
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
    joined_ |= spells(4, "moov") && std::exchange(hasMovie_, true) && !fragmented_;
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
    constexpr size_t kFramePeriodAt = 8;
    constexpr size_t kTotalFramesAt = 24;
    if (filled_ < kListHeader || (spells(0, "avih") && filled_ < kTotalFramesAt + 4))
        return 0;
    const bool amongFrames = next_ < statedEnd_;
    joined_ |= next_ > 0 && spells(0, "RIFF") && spells(8, "AVI ");
    const uint64_t size = littleEndian(4);
    if (!std::all_of(header_.begin(), header_.begin() + 4, isText) ||
        (amongFrames && next_ + 8 + size > statedEnd_))
        return giveUp(amongFrames);
    /* A writer that cannot seek leaves this. */
    if (spells(0, "LIST") && spells(8, "movi") && size != UINT32_MAX)
        statedEnd_ = next_ + 8 + size;
    /* The number alone is too high where empty chunks stand between the frames. */
    if (spells(0, "avih"))
        length_ = std::chrono::microseconds(std::min(
            littleEndian(kFramePeriodAt) * littleEndian(kTotalFramesAt), kMostMicroseconds));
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
    joined_ |= spells(0, "FLV\1");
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
    const size_t payloadAt = packet[3] & 0x20 ? 5 + packet[4] : 4;
    const bool beginsUnit = (packet[1] & 0x40) && payloadAt + 4 <= kPacketSize;
    if (beginsUnit && filled_ < prefix_ + std::min<size_t>(payloadAt + kPesHeaderSize, kPacketSize))
        return 0;

    const unsigned stream = bigEndian(prefix_ + 1, 2) & kStuffing;
    const unsigned counter = packet[3] & 0xF;
    const bool hasPayload = packet[3] & 0x10;
    const uint8_t flags = (packet[3] & 0x20) && packet[4] > 0 ? packet[5] : 0;
    const bool announcesJump = flags & 0x80;
    if (hasPayload && stream != kStuffing) {
        unsigned &last = counters_.emplace(stream, counter).first->second;
        /* A packet may be sent twice. Files that were joined count from 0 or 1 again. */
        damaged_ |= !announcesJump && ((counter - last) & 0xF) > 1 && counter > 1;
        last = counter;
        /* The start code of a video's PES packet. */
        if (beginsUnit && bigEndian(prefix_ + payloadAt, 4) >> 4 == 0x1E) {
            noteFrameOf(stream, flags & 0x40);
            if (payloadAt + kPesHeaderSize <= kPacketSize)
                noteFrameTime(prefix_ + payloadAt);
        }
    }
    if (next_ >= kPacketsToBeSure * kPacketSize)
        statedEnd_ = next_ + prefix_ + kPacketSize;
    return prefix_ + kPacketSize;
}

void ContainerScan::noteFrameOf(unsigned stream, bool isKeyframe)
{
    videoChanges_ += std::exchange(video_, stream).value_or(stream) != stream;
    if (isKeyframe && !framesBeforeKeyframe_)
        framesBeforeKeyframe_ = frames_;
    frames_++;
}

/* tsdemux closes a gap in the timestamps, so only the file's own show how long a loss was. */
void ContainerScan::noteFrameTime(size_t header)
{
    using Ticks = std::chrono::duration<uint64_t, std::ratio<1, 90'000>>;
    constexpr uint64_t kWrap = uint64_t{1} << 33;
    const unsigned present = header_.at(header + 7) >> 6;
    if (present < 2)
        return;
    /* A DTS follows the PTS where the two differ. Each has three parts between marker bits. */
    const uint64_t bits = bigEndian(header + (present == 3 ? 14 : 9), 5);
    const uint64_t time =
        (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | (bits >> 1 & 0x7FFF);
    const Ticks step((time - std::exchange(lastTime_, time).value_or(time)) % kWrap);
    /* A longer step is a jump of the clock. The first one also stands for the last frame. */
    if (step < std::chrono::minutes(1))
        length_ += std::chrono::duration_cast<std::chrono::nanoseconds>(step) *
                   (length_.count() == 0 ? 2 : 1);
}

uint64_t ContainerScan::readPack()
{
    constexpr size_t kLongestHeader = 14;
    /* A Video CD fills its sectors up with so many. */
    constexpr size_t kZeros = 20;
    if (filled_ < 4)
        return 0;
    if (bigEndian(0, 4) == 0x1B9)
        return 4;
    if (bigEndian(0, 4) == 0)
        return filled_ < kZeros + 3 ? 0 : bigEndian(kZeros - 1, 4) == 1 ? kZeros : giveUp(true);
    if (bigEndian(0, 3) != 1 || header_[3] < 0xBA)
        return giveUp(true);
    const bool isPack = header_[3] == 0xBA;
    if (filled_ < (isPack ? kLongestHeader : 6))
        return 0;
    const bool isMpeg2 = (header_[4] & 0xC0) == 0x40;
    const uint64_t size = !isPack   ? 6 + bigEndian(4, 2)
                          : isMpeg2 ? kLongestHeader + (header_[13] & 7)
                                    : 12;
    statedEnd_ = next_ + size;
    return size;
}

/* A demuxer drops a page whose checksum is wrong, so all of an Ogg file is read. */
uint64_t ContainerScan::readPage()
{
    constexpr size_t kFixedPart = 27;
    constexpr size_t kChecksumAt = 22;
    if (filled_ >= 4 && !spells(0, "OggS"))
        return giveUp(true);
    const size_t length = kFixedPart + header_[kFixedPart - 1];
    if (filled_ < kFixedPart || filled_ < length)
        return 0;

    const auto number = static_cast<unsigned>(littleEndian(18));
    const auto [last, isFirst] = counters_.emplace(littleEndian(14), number);
    damaged_ |= !isFirst && number > 0 && number != last->second + 1;
    last->second = number;

    statedChecksum_ = littleEndian(kChecksumAt);
    std::fill_n(header_.begin() + kChecksumAt, 4, 0);
    checksum_ = std::accumulate(header_.begin(), header_.begin() + length, 0U, addToChecksum);
    statedEnd_ =
        std::accumulate(header_.begin() + kFixedPart, header_.begin() + length, next_ + length);
    return length;
}

uint64_t ContainerScan::readPageBody()
{
    const size_t count = std::min<uint64_t>(filled_, statedEnd_ - next_);
    checksum_ = std::accumulate(header_.begin(), header_.begin() + count, checksum_, addToChecksum);
    damaged_ |= next_ + count == statedEnd_ && checksum_ != statedChecksum_;
    return count;
}

/* ASF has objects with a GUID and a size. That for the data holds packets of one length. */
uint64_t ContainerScan::readObject()
{
    constexpr size_t kFlagsAt = 88;
    constexpr size_t kPacketSizeAt = 92;
    constexpr uint64_t kErrorCorrection = 0x820000;
    if (next_ < statedEnd_)
        return filled_ < 3 ? 0 : bigEndian(0, 3) == kErrorCorrection ? unitSize_ : giveUp(true);
    const uint64_t guid = bigEndian(0, 8);
    if (filled_ < 24 || (guid == kAsfFileProperties && filled_ < kPacketSizeAt + 4))
        return 0;
    const uint64_t size = littleEndian(16) | littleEndian(20) << 32;
    if (statedEnd_ > 0 || size < 24 || size > kLongestFile)
        return giveUp(false);
    /* A broadcast states no sizes. */
    if (guid == kAsfFileProperties && !(header_[kFlagsAt] & 1))
        unitSize_ = littleEndian(kPacketSizeAt);
    if (guid != kAsfData)
        return guid == kAsfHeader ? 30 : size;
    if (unitSize_ == 0)
        return giveUp(false);
    statedEnd_ = next_ + size;
    return 50;
}

/* MXF is a row of keys, lengths and values. */
uint64_t ContainerScan::readTriplet()
{
    constexpr size_t kKeySize = 16;
    if (filled_ <= kKeySize)
        return 0;
    const size_t digits = header_[kKeySize] & 0x80 ? header_[kKeySize] & 0x7F : 0;
    if (bigEndian(0, 4) != kMxfKey || digits > 8)
        return giveUp(true);
    if (filled_ <= kKeySize + digits)
        return 0;
    const uint64_t size = digits > 0 ? bigEndian(kKeySize + 1, digits) : header_[kKeySize];
    if (size > kLongestFile)
        return giveUp(true);
    /* The key of the footer partition. */
    inIndex_ |= bigEndian(4, 2) == 0x0205 && header_[13] == 4;
    statedEnd_ = next_ + kKeySize + 1 + digits + size;
    return statedEnd_ - next_;
}

uint64_t ContainerScan::readIvfFrame()
{
    constexpr size_t kFileHeader = 32;
    constexpr size_t kFrameHeader = 12;
    if (filled_ < kFrameHeader)
        return 0;
    statedEnd_ = next_ == 0 ? kFileHeader : next_ + kFrameHeader + littleEndian(0);
    return statedEnd_ - next_;
}

uint64_t ContainerScan::readY4mLine()
{
    const std::string_view text(reinterpret_cast<const char *>(header_.data()), filled_);
    const size_t end = text.find('\n');
    if (end == std::string_view::npos)
        return filled_ == header_.size() ? giveUp(next_ > 0) : 0;
    if (next_ == 0) {
        unitSize_ = y4mFrameSize(std::string(text.substr(0, end)));
        return unitSize_ > 0 ? end + 1 : giveUp(false);
    }
    if (!text.starts_with("FRAME"))
        return giveUp(true);
    statedEnd_ = next_ + end + 1 + unitSize_;
    return statedEnd_ - next_;
}

/* A picture states no length, so it counts as endless until its end marker has come. */
uint64_t ContainerScan::readJpegMarker()
{
    constexpr uint8_t kPrefix = 0xFF;
    constexpr uint8_t kFirstRestart = 0xD0;
    constexpr uint8_t kStart = 0xD8;
    constexpr uint8_t kEnd = 0xD9;
    const bool inPicture = statedEnd_ != 0;
    if (filled_ > 0 && header_[0] != kPrefix) {
        if (!inPicture)
            return header_[0] == 0 ? 1 : giveUp(false);
        return std::find(header_.begin(), header_.begin() + filled_, kPrefix) - header_.begin();
    }
    if (filled_ < 2)
        return 0;
    const uint8_t marker = header_[1];
    if (marker == kPrefix)
        return 1;
    if (!inPicture && marker != kStart)
        return giveUp(false);
    if (marker == kStart || marker == kEnd) {
        joined_ |= inPicture && marker == kStart;
        statedEnd_ = marker == kStart ? kLongestFile : 0;
    }
    if (marker <= 1 || (marker >= kFirstRestart && marker <= kEnd))
        return 2;
    return filled_ < 4 ? 0 : 2 + bigEndian(2, 2);
}

uint64_t ContainerScan::readPicture()
{
    constexpr size_t kMostKept = size_t{64} << 20;
    const size_t count = std::min(filled_, kMostKept - picture_.size());
    picture_.insert(picture_.end(), header_.begin(), header_.begin() + count);
    return picture_.size() == kMostKept ? giveUp(false) : count;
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

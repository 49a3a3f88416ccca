#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace nnpipe {

/* What a video file's own structure says about its state. */
struct ContainerState {
    /* It ends before its frames do. One that lacks only its index does not. */
    bool cut = false;
    /* Its chain of headers is broken, so a demuxer has to skip a part. */
    bool damaged = false;
    /* Of an AVI or MPEG-TS file, by its headers. Its demuxer gives the duration of what is there.
     */
    std::optional<std::chrono::nanoseconds> length;
    /* For some formats the demuxer only estimates one, from what is there. */
    bool statesDuration = true;
    /* Frames follow, or once did, the place at which a demuxer stops. */
    bool stopsEarly = false;
    /* How many videos of a transport stream follow one another, as when files were joined. */
    uint64_t parts = 1;
    /* What the segments of a finished HLS or DASH playlist add up to. */
    std::optional<std::chrono::nanoseconds> playlistLength;
    /* Of a transport stream: all of its frames, and those before the first that is marked as key.
     */
    uint64_t frames = 0;
    uint64_t framesBeforeKeyframe = 0;
    /* It is an animated PNG or WebP, or a TIFF with several pages. */
    bool severalPictures = false;

    /* A demuxer may not notice that a later part begins. */
    void noteDecodedParts(uint64_t decoded) { stopsEarly |= parts > 1 && decoded < parts; }
    bool operator==(const ContainerState &) const = default;
};

/*
 * Follows the headers of an MP4, Matroska, AVI, FLV, MPEG-TS, MPEG-PS, Ogg, ASF, MXF, IVF, Y4M or
 * MJPEG file. Demuxers pass over a missing end or a broken part in silence, and timestamps alone
 * cannot tell that from a pause in a good file. It also reads PNG, WebP and TIFF files, whose
 * decoders may pass over all pictures but the first.
 */
class ContainerScan
{
public:
    /* Takes any part of the file, in any order. Only what is at wanted() is looked at. */
    void feed(uint64_t offset, std::span<const uint8_t> bytes);
    /* Nothing once there is no more to learn. */
    std::optional<uint64_t> wanted() const;
    ContainerState stateOf(uint64_t fileSize) const;
    /* Reads the headers that it has not been fed. */
    ContainerState finishFrom(const std::filesystem::path &file);

private:
    enum class Format {
        Unknown,
        Boxes,
        Matroska,
        Riff,
        Flash,
        Transport,
        Program,
        Ogg,
        Asf,
        Mxf,
        Ivf,
        Y4m,
        Jpeg,
        Picture
    };

    /* No file is this long, and no sum of two such numbers overflows. */
    static constexpr uint64_t kLongestFile = uint64_t{1} << 60;

    /* Each returns how far the next header is, or 0 if it needs more bytes or has given up. */
    uint64_t readHeader();
    uint64_t readBox();
    uint64_t readElement();
    uint64_t readChunk();
    uint64_t readTag();
    uint64_t readPacket();
    void noteFrameOf(unsigned stream, bool isKeyframe);
    void noteFrameTime(size_t header);
    uint64_t readPack();
    uint64_t readPage();
    uint64_t readPageBody();
    uint64_t readObject();
    uint64_t readTriplet();
    uint64_t readIvfFrame();
    uint64_t readY4mLine();
    uint64_t readJpegMarker();
    uint64_t readPicture();
    bool recognise();
    bool hidesFrames(std::istream &file, uint64_t size) const;
    uint64_t giveUp(bool damaged);
    uint64_t bigEndian(size_t at, size_t length) const;
    uint64_t littleEndian(size_t at) const;
    bool spells(size_t at, const char *word) const;

    Format format_ = Format::Unknown;
    bool done_ = false;
    bool damaged_ = false;
    bool fragmented_ = false;
    bool hasMovie_ = false;
    /* A second file follows the first, or a picture follows half of one. */
    bool joined_ = false;
    /* Where the next header is, and those of its bytes that have come. */
    uint64_t next_ = 0;
    std::array<uint8_t, 288> header_ = {};
    size_t filled_ = 0;
    /* The furthest end that a header has stated. */
    uint64_t statedEnd_ = 0;

    /* Whether the last header was of something that follows the frames. */
    bool inIndex_ = false;
    std::chrono::nanoseconds length_ = {};
    /* Of Matroska's segment and its cluster, where they state one. */
    std::optional<uint64_t> segmentEnd_;
    std::optional<uint64_t> clusterEnd_;
    /* The bytes before each packet of a transport stream. */
    size_t prefix_ = 0;
    /* The number of each stream's last packet or page. */
    std::map<unsigned, unsigned> counters_;
    /* Of a transport stream: its last frame's video, and how often that has changed. */
    std::optional<unsigned> video_;
    uint64_t videoChanges_ = 0;
    uint64_t frames_ = 0;
    std::optional<uint64_t> framesBeforeKeyframe_;
    /* When its last frame is decoded, at 90 kHz. */
    std::optional<uint64_t> lastTime_;
    /* The length of an ASF packet or a Y4M frame. */
    uint64_t unitSize_ = 0;
    /* Of the Ogg page that is being read. */
    uint32_t checksum_ = 0;
    uint32_t statedChecksum_ = 0;
    std::vector<uint8_t> picture_;
};

} // namespace nnpipe

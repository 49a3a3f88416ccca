/* Telling a video that is cut short or damaged from a good one. */

#include <random>

#include <gmock/gmock.h>

#include "integrity/frame_counter.h"

namespace nnpipe::test {

namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

/* In pieces of random sizes, as from a network. */
ContainerState stateOf(const std::string &file, unsigned seed = 0)
{
    const std::span bytes(reinterpret_cast<const uint8_t *>(file.data()), file.size());
    std::mt19937 random(seed);
    ContainerScan scan;
    for (size_t at = 0; at < bytes.size();) {
        const size_t count = std::min<size_t>(1 + random() % 40, bytes.size() - at);
        scan.feed(at, bytes.subspan(at, count));
        at += count;
    }
    return scan.stateOf(bytes.size());
}

std::string box(const std::string &type, size_t content)
{
    return "\0\0\0"s + static_cast<char>(content + 8) + type + std::string(content, 'x');
}

std::string element(const std::string &id, const std::string &content)
{
    return id + static_cast<char>(0x80 | content.size()) + content;
}

std::string packets(int count)
{
    std::string stream;
    for (int i = 0; i < count; i++)
        stream += "\x47\x01\x00"s + static_cast<char>(0x10 + i % 16) + std::string(184, 'x');
    return stream;
}

const std::string kBlock = element("\xA3", std::string(20, 'x'));
const std::string kCluster = element("\x1F\x43\xB6\x75", kBlock + kBlock);
const std::string kEbml = element("\x1A\x45\xDF\xA3", "matroska");
const std::string kMatroska = kEbml + element("\x18\x53\x80\x67", kCluster + kCluster);
const std::string kBoxes = box("ftyp", 8) + box("moov", 30) + box("mdat", 100);

TEST(ContainerScan, AFileIsCutWhereverItEndsEarly)
{
    const std::string avi =
        "RIFF\x40\0\0\0AVI LIST\x34\0\0\0movi00dc\x28\0\0\0"s + std::string(40, 'x');
    for (const auto &[file, first] : {std::pair(kMatroska, 18U), {kBoxes, 62U}, {avi, 24U}}) {
        EXPECT_FALSE(stateOf(file).cut || stateOf(file).damaged);
        for (unsigned length = first; length < file.size(); length++)
            EXPECT_TRUE(stateOf(file.substr(0, length), length).cut) << length;
    }
}

TEST(ContainerScan, AStreamWithNoStatedLengthIsCutOnlyWithinAPart)
{
    const std::string live = kEbml + "\x18\x53\x80\x67\xFF\x1F\x43\xB6\x75\xFF" + kBlock + kBlock;
    EXPECT_FALSE(stateOf(live).cut);
    EXPECT_TRUE(stateOf(live + kBlock.substr(0, 1)).cut);
    EXPECT_TRUE(stateOf(live + kBlock.substr(0, 9)).cut);
    EXPECT_FALSE(stateOf(packets(40)).cut || stateOf(packets(40)).damaged);
    EXPECT_TRUE(stateOf(packets(40).substr(0, 5000)).cut);
}

TEST(ContainerScan, ABrokenChainIsDamage)
{
    std::string file = kMatroska;
    file[file.rfind('\xA3')] = '\x91';
    EXPECT_TRUE(stateOf(file).damaged);
    EXPECT_TRUE(stateOf(packets(40).erase(size_t{188} * 20, 188)).damaged);
    EXPECT_TRUE(stateOf(packets(40).erase(4000, 7)).damaged);
}

TEST(ContainerScan, FormatsThatAreARowOfPartsAreCutWithinAnyOfThem)
{
    const std::string content(20, 'x');
    const std::string pack = "\0\0\1\xBA\x44\0\4\0\4\1\0\x10\3\xF8"s;
    const std::string mxf = "\x06\x0E\x2B\x34" + std::string(12, 1) + "\x82\0\x14"s + content;
    for (const auto &[start, part] :
         {std::pair(pack, "\0\0\1\xE0\0\x14"s + content),
          {"DKIF" + std::string(28, 0), "\x14" + std::string(11, 0) + content},
          {"YUV4MPEG2 W3 H4 C420jpeg\n", "FRAME\n" + content},
          {mxf, mxf}}) {
        const std::string whole = std::string(start).append(part).append(part);
        EXPECT_FALSE(stateOf(whole).cut || stateOf(whole).damaged) << start;
        for (unsigned length = 1; length < part.size(); length++)
            EXPECT_TRUE(stateOf(whole + part.substr(0, length), length).cut) << start << length;
    }
}

TEST(ContainerScan, EachPictureOfAnMjpegFileNeedsItsEnd)
{
    const std::string thumbnail = "\xFF\xE1\0\6\xFF\xD8\xFF\xD9"s;
    const std::string picture = "\xFF\xD8" + thumbnail + "\xFF\xDA\0\2x\xFF\0x\xFF\xD1x\xFF\xD9"s;
    for (const std::string &between : {""s, "\0\0"s, "\xFF"s, "a trailer"s}) {
        const ContainerState state = stateOf(std::string(picture).append(between).append(picture));
        EXPECT_FALSE(state.cut || state.stopsEarly);
    }
    for (unsigned length = 2; length < picture.size(); length++)
        EXPECT_TRUE(stateOf(picture + picture.substr(0, length), length).cut) << length;
    EXPECT_TRUE(stateOf(picture.substr(0, picture.size() - 2) + picture).stopsEarly);
}

TEST(ContainerScan, WhatFollowsAWholeFileAndOtherFormatsAreLeftAlone)
{
    const std::string indexed =
        kEbml + element("\x18\x53\x80\x67", kCluster + element("\x1C\x53\xBB\x6B", "the index"));
    for (const std::string &file :
         {kBoxes + "a camera's own trailer", kMatroska + "padding",
          indexed.substr(0, indexed.size() - 5), packets(21) + packets(20),
          "GIF89a" + std::string(400, 'x'), "GIF89a" + std::string(100, 'x')})
        EXPECT_FALSE(stateOf(file).cut || stateOf(file).damaged) << file.substr(0, 8);
}

/* Frames are 40 ms apart. */
FrameCounter counterOf(int count, int lostFrom = 0, int lostUntil = 0, bool reachedDecoder = false)
{
    FrameCounter counter;
    for (int i = 0; i < count; i++) {
        const bool lost = i >= lostFrom && i < lostUntil;
        if (!lost || reachedDecoder)
            counter.noteCoded(i * 40ms, i == 0);
        if (!lost)
            counter.noteDecoded(i * 40ms, false);
    }
    return counter;
}

std::string verdictOf(const FrameCounter &counter, ContainerState container,
                      std::optional<FrameCounter::Time> duration)
{
    const std::optional<FrameCounter::Loss> loss = counter.findLoss(container, duration);
    return loss ? loss->describe() : "whole";
}

TEST(FrameCounter, GapsAndALongerSoundTrackAreNoLossInASoundFile)
{
    EXPECT_EQ(verdictOf(counterOf(100, 20, 50), {}, 60s), "whole");
}

TEST(FrameCounter, WhatIsMissingIsCounted)
{
    EXPECT_EQ(verdictOf(counterOf(100), {.cut = true}, 10s),
              "is cut short: about 150 of 250 frames are missing.");
    EXPECT_EQ(verdictOf(counterOf(100, 20, 50), {.damaged = true}, 4s),
              "is damaged: about 30 of 100 frames are missing.");
    EXPECT_EQ(verdictOf(counterOf(100, 20, 23, true), {}, 60s),
              "is damaged: about 3 of 100 frames are missing.");
    EXPECT_THAT(verdictOf(counterOf(100), {.cut = true}, std::nullopt),
                testing::HasSubstr("it gave 100 frames"));
}

TEST(FrameCounter, FieldsAndFramesBeforeTheFirstKeyframeNeedNoPicture)
{
    FrameCounter counter;
    for (int i = 0; i < 100; i++) {
        counter.noteCoded(i * 40ms, i == 7);
        counter.noteCoded(i * 40ms + 20ms, false);
        if (i >= 5)
            counter.noteDecoded(i * 40ms, i < 7);
    }
    EXPECT_EQ(verdictOf(counter, {}, 4s), "whole");
    counter.noteDecoded(4s, true);
    EXPECT_EQ(verdictOf(counter, {}, 4s), "is damaged: 1 of 96 frames are corrupt.");
}

} // namespace

} // namespace nnpipe::test

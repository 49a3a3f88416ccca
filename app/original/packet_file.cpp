#include "app/original/packet_file.h"

#include <gst/app/app.h>

#include "app/runtime/element_maker.h"

namespace nnpipe::app {

namespace {

using namespace std::chrono_literals;

/* Sound and video arrive a little apart, so some sound from before a cut comes after it. */
constexpr Duration kSoundSkew = 200ms;
/* The muxer holds the video back while it waits for sound. */
constexpr Duration kLongestWaitForSound = 3s;
/* A result's time and its packet's differ by up to this much. */
constexpr Duration kTimeTolerance = 5ms;

CapsPtr referenceTo(GstCaps *caps)
{
    return CapsPtr(caps ? gst_caps_ref(caps) : nullptr);
}

ElementList soundParserFor(const GstCaps *sound)
{
    const GstStructure *fields = gst_caps_get_structure(sound, 0);
    const char *format = gst_structure_get_string(fields, "stream-format");
    /* rtpmp4gdepay states neither rate nor channels. */
    if (g_strcmp0(format, "adts") == 0 ||
        (g_strcmp0(format, "raw") == 0 && !gst_structure_has_field(fields, "rate")))
        return {{"aacparse"}};
    return {};
}

} // namespace

const char *PacketFile::parserFor(const GstCaps *video)
{
    const GstStructure *fields = gst_caps_get_structure(video, 0);
    return gst_structure_has_name(fields, "video/x-h264")   ? "h264parse"
           : gst_structure_has_name(fields, "video/x-h265") ? "h265parse"
                                                            : nullptr;
}

bool PacketFile::holdsSound(GstCaps *sound)
{
    const ObjectPtr<GstElementFactory> muxer(gst_element_factory_find("matroskamux"));
    return !soundParserFor(sound).empty() ||
           (muxer && gst_element_factory_can_sink_all_caps(muxer.get(), sound));
}

PacketFile::PacketFile(const Path &file, std::shared_ptr<EventFolder> folder,
                       const Packet &keyframe, GstCaps *sound, Console &console)
    : folder_(std::move(folder)), connection_(keyframe.connection),
      videoCaps_(referenceTo(keyframe.caps.get())), soundCaps_(referenceTo(sound)), names_{file},
      start_(keyframe.time), end_(start_), lastSound_(start_),
      results_(EventFolder::resultsBeside(file)), pipeline_("original", console)
{
    GstElement *muxer = pipeline_.append({{"matroskamux"}}, nullptr);
    pipeline_.append({{"filesink", {{"location", file}, {"buffer-mode", "unbuffered"}}}}, muxer);
    GstCaps *video = videoCaps_.get();
    video_ = addSource(video, isByteStream(video) ? ElementList{{parserFor(video)}} : ElementList(),
                       muxer);
    if (sound)
        sound_ = addSource(sound, soundParserFor(sound), muxer);
    pipeline_.start();
}

GstElement *PacketFile::addSource(GstCaps *caps, const ElementList &parser, GstElement *muxer)
{
    GstElement *source =
        pipeline_.append({{"appsrc", {{"format", "time"}, {"max-bytes", "0"}}}}, nullptr);
    gst_app_src_set_caps(GST_APP_SRC(source), caps);
    if (!gst_element_link_pads(pipeline_.append(parser, source), "src", muxer,
                               caps == videoCaps_.get() ? "video_%u" : "audio_%u"))
        throw Error(ErrorKind::Output, "Matroska cannot hold {}.",
                    gst_structure_get_name(gst_caps_get_structure(caps, 0)));
    return source;
}

bool PacketFile::suits(const Packet &keyframe, const GstCaps *sound) const
{
    const bool sameSound = sound_ && sound ? gst_caps_is_equal(sound, soundCaps_.get()) : !sound;
    return isOf(keyframe) && sameSound && gst_caps_is_equal(keyframe.caps.get(), videoCaps_.get());
}

void PacketFile::write(const Packet &packet)
{
    if (packet.isSound) {
        lastSound_ = packet.time;
    } else if (sound_ && packet.time - lastSound_ > kLongestWaitForSound) {
        gst_app_src_end_of_stream(GST_APP_SRC(std::exchange(sound_, nullptr)));
    }
    GstElement *source = packet.isSound ? sound_ : video_;
    /* Frames that follow a keyframe but are shown before it need the pictures of the last file. */
    if (!source || packet.time < start_ - (packet.isSound ? kSoundSkew : Duration()))
        return;
    if (!packet.isSound)
        end_ = std::max(end_, packet.time + 2 * kTimeTolerance);

    GstBuffer *buffer = gst_buffer_copy(packet.buffer.get());
    GST_BUFFER_PTS(buffer) = std::max(packet.time - start_, Duration()).count();
    GST_BUFFER_DTS(buffer) = GST_CLOCK_TIME_NONE;
    bytes_ += packet.bytes();
    gst_app_src_push_buffer(GST_APP_SRC(source), buffer);
}

void PacketFile::addName(const Path &file)
{
    std::error_code unsupported;
    std::filesystem::create_hard_link(names_.front(), file, unsupported);
    std::filesystem::create_hard_link(EventFolder::resultsBeside(names_.front()),
                                      EventFolder::resultsBeside(file), unsupported);
    names_.push_back(file);
}

std::optional<Failure> PacketFile::failure() const
{
    if (!results_.good())
        return Failure{fmt::format("{} cannot be written.",
                                   EventFolder::resultsBeside(names_.front()).string())};
    return pipeline_.failure();
}

void PacketFile::finishVideo(std::optional<Duration> end)
{
    for (GstElement *source : {video_, sound_}) {
        if (source)
            gst_app_src_end_of_stream(GST_APP_SRC(source));
    }
    pipeline_.wait(Clock::now() + 5s);
    if (!pipeline_.isDone())
        pipeline_.fail({"The disk is too slow."});
    pipeline_.stop();
    end_ = std::max(end_, end.value_or(end_));
    finished_ = true;
}

/* A line's pts_ns is its frame's position in this file. */
void PacketFile::writeResults(const std::deque<ResultLine> &lines)
{
    const Duration offset = connection_->offset;
    for (auto line = std::ranges::lower_bound(lines, nextLine_, {}, &ResultLine::number);
         line != lines.end(); ++line) {
        const Duration time = line->inputTime - offset;
        const bool isLater = time + kTimeTolerance >= end_;
        if (isLater && !finished_)
            break;
        nextLine_ = line->number + 1;
        if (isLater || time + kTimeTolerance < start_)
            continue;
        results_ << std::string_view(line->json).substr(0, line->json.size() - 1)
                 << fmt::format(",\"pts_ns\":{}}}\n", std::max(time - start_, Duration()).count());
    }
    results_.flush();
}

void PacketFile::close()
{
    results_ = {};
    for (const Path &name : names_)
        folder_->keep(name);
}

} // namespace nnpipe::app

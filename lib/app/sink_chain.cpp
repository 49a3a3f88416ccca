/* The elements that take an output's raw video. */

#include <algorithm>

#include "app/chain.h"
#include "app/paths.h"
#include "core/text.h"

namespace nnpipe::app {

namespace {

/* Hardware comes first. Its elements are only registered where the device is. */
std::vector<Node> h264Encoders(const OutputConfig &output)
{
    const std::string bits = std::to_string(output.bitsPerSecond);
    const std::string kilobits = std::to_string(output.bitsPerSecond / 1000);
    const std::string interval = std::to_string(output.keyframeInterval);
    return {{"v4l2h264enc",
             {{"extra-controls",
               fmt::format("controls,frame_level_rate_control_enable=1,video_bitrate={},"
                           "video_gop_size={}",
                           bits, interval)}}},
            {"mpph264enc", {{"bps", bits}, {"gop", interval}}},
            {"vpuenc_h264", {{"bitrate", kilobits}, {"gop-size", interval}}},
            {"nvh264enc", {{"bitrate", kilobits}, {"gop-size", interval}}},
            {"vah264enc", {{"bitrate", kilobits}, {"key-int-max", interval}}},
            {"vaapih264enc",
             {{"rate-control", "cbr"}, {"bitrate", kilobits}, {"keyframe-period", interval}}},
            {"x264enc",
             {{"tune", "zerolatency"},
              {"speed-preset", "ultrafast"},
              {"bitrate", kilobits},
              {"key-int-max", interval}}},
            {"openh264enc", {{"complexity", "low"}, {"bitrate", bits}, {"gop-size", interval}}}};
}

class SinkBuilder
{
public:
    SinkBuilder(const OutputConfig &output, const Machine &machine, const Notify &warn)
        : output_(output), machine_(machine), warn_(warn)
    {
    }

    Chain display() const
    {
        const std::string &origin = output_.sink.origin();
        if (output_.kind == SinkKind::Kms && !machine_.drmDriver.empty() &&
            machine_.windowSink.empty()) {
            Node sink = {"kmssink",
                         {{"driver-name", machine_.drmDriver}, {"force-modesetting", "true"}}};
            if (output_.connector > 0)
                sink.properties.push_back({"connector-id", std::to_string(output_.connector)});
            /* Having set a mode, kmssink takes any shape of pixel and shows it as square. */
            return {caps("video/x-raw,pixel-aspect-ratio=1/1"), unsynchronised(sink)};
        }
        if (machine_.windowSink.empty())
            throw Error(Fault::Output, "{}: {}. Write to a file instead, as in 'sink: out.mp4'.",
                        origin,
                        output_.kind == SinkKind::Kms
                            ? "no monitor is found on a DRM device that may be opened; 'nnpipe "
                              "doctor' says why"
                            : "there is no desktop for a window, since neither DISPLAY nor "
                              "WAYLAND_DISPLAY is set. A bare monitor takes 'sink: kmssink'");
        if (output_.kind == SinkKind::Kms)
            warn_(origin + ": a desktop holds the display, so the video is shown in a window.");
        return {unsynchronised({machine_.windowSink})};
    }

    /* Each second is complete on disk, so a recording that is cut off plays up to there. */
    Chain recording() const
    {
        const std::string extension = extensionOf(*output_.sink);
        Chain chain = extension == ".webm" ? vp8() : h264();
        if (extension == ".mp4" || extension == ".mov")
            chain.push_back(
                {extension == ".mp4" ? "mp4mux" : "qtmux", {{"fragment-duration", "1000"}}});
        else
            chain.push_back({extension == ".mkv" ? "matroskamux" : "webmmux"});
        return chain +=
               {{"filesink", {{"location", *output_.sink}, {"buffer-mode", "unbuffered"}}}};
    }

    Chain pictures() const
    {
        Chain chain = extensionOf(*output_.sink) == ".png"
                          ? Chain{caps("video/x-raw,format=RGB"), {"pngenc"}}
                          : jpeg();
        return chain +=
               {{"multifilesink", {{"location", NumberedName::of(*output_.sink).asFormat()}}}};
    }

    Chain remote() const
    {
        Chain chain = *output_.encoding == Encoding::Jpeg ? jpeg() : h264();
        if (*output_.encoding == Encoding::Jpeg)
            chain.push_back({"multipartmux", {{"boundary", "spionisto"}}});
        else if (*output_.encoding == Encoding::Mp4)
            chain.push_back({"mp4mux", {{"fragment-duration", "1"}, {"streamable", "true"}}});
        else
            chain.push_back({"rtph264pay", {{"config-interval", "-1"}}});
        if (*output_.encoding != Encoding::H264)
            chain.push_back(
                onlyPrinted({"rndbuffersize", {{"max", std::to_string(kLargestDatagram)}}}));
        return chain += {unsynchronised(
                   {"udpsink", {{"host", output_.host}, {"port", std::to_string(output_.port)}}})};
    }

    Chain element() const
    {
        if (*output_.sink == "appsink")
            throw Error(Fault::Output, "{}: nothing would take an appsink's frames. Name fakesink.",
                        output_.sink.origin());
        Node sink = {*output_.sink};
        for (const auto &[name, value] : *output_.properties)
            sink.properties.push_back({name, value, output_.properties.origin()});
        return {output_.properties->contains("sync") ? sink : unsynchronised(sink)};
    }

    Chain h264() const
    {
        if (mentions(*output_.encoder, {"265", "hevc", "vp8", "vp9", "av1"}))
            throw Error(Fault::Output,
                        "{}: this output is in H.264. Name an encoder for that, or remove this.",
                        output_.encoder.origin());
        return {caps("video/x-raw,format={NV12,I420},width=[2,16384,2],height=[2,16384,2]"),
                choose(h264Encoders(output_)),
                {"h264parse"}};
    }

private:
    /* The input sets the pace, and a frame that is late is still wanted. */
    Node unsynchronised(Node sink) const
    {
        if (machine_.hasProperty(sink.text, "sync"))
            sink.properties.push_back({"sync", "false"});
        return sink;
    }

    /* The user's, if it is installed, or else the first that is. */
    Node choose(std::vector<Node> encoders) const
    {
        const std::string &named = *output_.encoder;
        const auto known = std::ranges::find(encoders, named, &Node::text);
        if (output_.encoder && machine_.hasElement(named))
            encoders = {known == encoders.end() ? Node{named} : *known};
        const auto found = std::ranges::find_if(
            encoders, [&](const Node &encoder) { return machine_.hasElement(encoder.text); });
        if (found == encoders.end())
            throw Error(Fault::Output,
                        "{}: GStreamer has no encoder for this. Install gstreamer1.0-plugins-{}.",
                        output_.sink.origin(),
                        mentions(encoders.back().text, {"264"}) ? "ugly" : "good");
        if (output_.encoder && found->text != named)
            warn_(fmt::format("{}: '{}' is not installed, so {} is used.", output_.encoder.origin(),
                              named, found->text));
        std::erase_if(found->properties, [&](const Property &property) {
            return !machine_.hasProperty(found->text, property.name);
        });
        return *found;
    }

    Chain vp8() const
    {
        return {choose({{"vp8enc",
                         {{"deadline", "1"},
                          {"cpu-used", "8"},
                          {"lag-in-frames", "0"},
                          {"target-bitrate", std::to_string(output_.bitsPerSecond)},
                          {"keyframe-max-dist", std::to_string(output_.keyframeInterval)}}}})};
    }

    /*
     * JPEG is full-range BT.601, and the encoders take any YUV to be that. videoconvert leaves the
     * range as it is between two such YUVs, so the way leads through RGB.
     */
    Chain jpeg() const
    {
        const Node encoder = choose({{"v4l2jpegenc"}, {"mppjpegenc"}, {"jpegenc"}});
        Chain chain = {caps("video/x-raw,format=RGB")};
        if (encoder.text != "jpegenc")
            chain += {{"videoconvert"},
                      caps("video/x-raw,format={I420,NV12},colorimetry=(string)1:4:0:0")};
        return chain += {encoder};
    }

    const OutputConfig &output_;
    const Machine &machine_;
    const Notify &warn_;
};

} // namespace

Chain clipEncoder(const SaveConfig &save, const Machine &machine)
{
    OutputConfig output;
    output.sink = save.folder;
    output.bitsPerSecond = save.bitsPerSecond;
    output.keyframeInterval = 15;
    Chain chain = {{"videoconvert"}};
    chain += SinkBuilder(output, machine, {}).h264();
    return chain += {caps("video/x-h264,stream-format=avc,alignment=au")};
}

Chain sinkChain(const OutputConfig &output, const Machine &machine, const Notify &warn)
{
    using enum SinkKind;
    const SinkBuilder builder(output, machine, warn);
    if (output.properties && output.kind != Element)
        warn(output.properties.origin() + ": these are only for a sink that is given by its "
                                          "element's name, so they are ignored.");
    Chain chain = {{"videoconvertscale"}};
    switch (output.kind) {
    case Kms:
    case Window:
        return chain += builder.display();
    case Recording:
        return chain += builder.recording();
    case Pictures:
        return chain += builder.pictures();
    case Remote:
        return chain += builder.remote();
    case Element:
        return chain += builder.element();
    case Fragment:
        break;
    }
    return chain += {fragment(*output.sink)};
}

} // namespace nnpipe::app

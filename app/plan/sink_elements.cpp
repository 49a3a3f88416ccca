/* The elements that take an output's raw video. */

#include "app/config/paths.h"
#include "app/plan/encoder_choice.h"
#include "base/text.h"

namespace nnpipe::app {

namespace {

class SinkBuilder
{
public:
    SinkBuilder(const OutputConfig &output, const HostCapabilities &host,
                const MessageCallback &warn)
        : output_(output), host_(host), warn_(warn)
    {
    }

    ElementList display() const
    {
        const std::string &origin = output_.sink.origin();
        if (output_.kind == SinkKind::Kms && !host_.drmDriver.empty() && host_.windowSink.empty()) {
            ElementSpec sink = {"kmssink",
                                {{"driver-name", host_.drmDriver}, {"force-modesetting", "true"}}};
            if (output_.connector > 0)
                sink.properties.push_back({"connector-id", std::to_string(output_.connector)});
            /* Having set a mode, kmssink takes any shape of pixel and shows it as square. */
            return {caps("video/x-raw,pixel-aspect-ratio=1/1"), unsynchronised(sink)};
        }
        if (host_.windowSink.empty())
            throw Error(ErrorKind::Output,
                        "{}: {}. Write to a file instead, as in 'sink: out.mp4'.", origin,
                        output_.kind == SinkKind::Kms
                            ? "no monitor is found on a DRM device that may be opened; 'nnpipe "
                              "doctor' says why"
                            : "there is no desktop for a window, since neither DISPLAY nor "
                              "WAYLAND_DISPLAY is set. A bare monitor takes 'sink: kmssink'");
        if (output_.kind == SinkKind::Kms)
            warn_(origin + ": a desktop holds the display, so the video is shown in a window.");
        return {unsynchronised({host_.windowSink})};
    }

    /*
     * Each second is complete on disk, so a recording that is cut off plays up to there. A copy of
     * a file can be made again, and more players and editors take an MP4 that has no fragments.
     */
    ElementList recording() const
    {
        const std::string extension = extensionOf(*output_.sink);
        ElementList elements = extension == ".webm" ? encoders_.vp8() : encoders_.h264();
        if (extension == ".mp4" || extension == ".mov")
            elements.push_back({extension == ".mp4" ? "mp4mux" : "qtmux",
                                {output_.original ? Property{"trak-timescale", "90000"}
                                                  : Property{"fragment-duration", "1000"}}});
        else
            elements.push_back({extension == ".mkv" ? "matroskamux" : "webmmux"});
        return elements +=
               {{"filesink", {{"location", *output_.sink}, {"buffer-mode", "unbuffered"}}}};
    }

    ElementList pictures() const
    {
        ElementList elements = extensionOf(*output_.sink) == ".png"
                                   ? ElementList{caps("video/x-raw,format=RGB"), {"pngenc"}}
                                   : encoders_.jpeg();
        return elements +=
               {{"multifilesink", {{"location", NumberedName::of(*output_.sink).asFormat()}}}};
    }

    ElementList remote() const
    {
        ElementList elements = *output_.encoding == Encoding::Jpeg  ? encoders_.jpeg()
                               : *output_.encoding == Encoding::Mp4 ? encoders_.h264()
                                                                    : served();
        if (*output_.encoding == Encoding::Jpeg)
            elements.push_back({"multipartmux", {{"boundary", "spionisto"}}});
        else if (*output_.encoding == Encoding::Mp4)
            elements.push_back({"mp4mux", {{"fragment-duration", "1"}, {"streamable", "true"}}});
        else
            elements.push_back({"rtph264pay"});
        return elements += {unsynchronised(
                   {"udpsink", {{"host", output_.host}, {"port", std::to_string(output_.port)}}})};
    }

    /*
     * H.264 that can be joined at any keyframe. x264enc repeats the parameter sets by itself.
     * rtph264pay would put them between a keyframe's slices, where ffmpeg then splits the frame.
     */
    ElementList served() const
    {
        ElementList elements = encoders_.h264();
        if (elements.back().text == "h264parse")
            elements.back().properties.push_back({"config-interval", "-1"});
        return elements;
    }

    ElementList element() const
    {
        if (*output_.sink == "appsink")
            throw Error(ErrorKind::Output,
                        "{}: nothing would take an appsink's frames. Name fakesink.",
                        output_.sink.origin());
        ElementSpec sink = {*output_.sink};
        for (const auto &[name, value] : *output_.properties)
            sink.properties.push_back({name, value, output_.properties.origin()});
        return {output_.properties->contains("sync") ? sink : unsynchronised(sink)};
    }

private:
    /* The input sets the pace, and a frame that is late is still wanted. */
    ElementSpec unsynchronised(ElementSpec sink) const
    {
        if (host_.hasProperty(sink.text, "sync"))
            sink.properties.push_back({"sync", "false"});
        return sink;
    }

    const OutputConfig &output_;
    const HostCapabilities &host_;
    const MessageCallback &warn_;
    const EncoderChoice encoders_{output_, host_, warn_};
};

} // namespace

ElementList sinkElements(const OutputConfig &output, const HostCapabilities &host,
                         const MessageCallback &warn)
{
    using enum SinkKind;
    const SinkBuilder builder(output, host, warn);
    if (output.properties && output.kind != Element)
        warn(output.properties.origin() + ": these are only for a sink that is given by its "
                                          "element's name, so they are ignored.");
    ElementList elements = {{"videoconvertscale"}};
    switch (output.kind) {
    case Kms:
    case Window:
        return elements += builder.display();
    case Recording:
        return elements += builder.recording();
    case Pictures:
        return elements += builder.pictures();
    case Folder:
        /* The app names the files after their pictures, which no stock element can. */
        return elements += {{"fakesink"}};
    case Remote:
        return elements += builder.remote();
    case Rtsp:
        return elements += builder.served();
    case Element:
        return elements += builder.element();
    case Fragment:
        break;
    }
    return elements += {fragment(*output.sink)};
}

} // namespace nnpipe::app

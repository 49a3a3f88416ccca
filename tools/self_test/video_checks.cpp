/* The codecs, the cameras and the display, through the elements that the app would use. */

#include "app/plan/encoder_choice.h"
#include "app/runtime/any_picture.h"
#include "app/runtime/source_setup.h"
#include "app/validation/devices.h"
#include "app/validation/host_capabilities.h"
#include "app/validation/trial_run.h"
#include "base/text.h"
#include "tools/self_test/report.h"

namespace nnpipe::self_test {

namespace {

using enum Outcome::Result;

constexpr Size kVideoSize = {1280, 720};
constexpr int kFrames = 15;
constexpr std::chrono::seconds kLongestVideo(6);

struct Playback {
    /* Empty if it has played to its end. */
    std::string failure;
    int frames = 0;
    double framesPerSecond = 0;
    app::Frame last;
    std::string decoder;
};

Playback play(const app::ElementList &elements)
{
    Playback played;
    app::Clock::time_point first;
    app::Console silent(app::Level::Error, false);
    app::Pipeline pipeline("self-test", silent);
    const auto take = [&](app::Frame frame) {
        const app::Clock::time_point now = app::Clock::now();
        if (played.frames++ == 0)
            first = now;
        else
            played.framesPerSecond =
                (played.frames - 1) / std::chrono::duration<double>(now - first).count();
        played.last = std::move(frame);
        return played.frames < kFrames;
    };
    app::openSource(pipeline, elements, {take, {}});
    played.failure = app::playToEnd(pipeline, kLongestVideo);
    pipeline.forEachElement([&](GstElement *element) {
        if (isOfKind(element, "Decoder") && !GST_IS_BIN(element))
            played.decoder = GST_OBJECT_NAME(gst_element_get_factory(element));
    });
    pipeline.stop();
    return played;
}

/* The test pattern starts with bars of white, yellow, cyan, green, magenta, red and blue. */
bool showsColorBars(const Picture &picture)
{
    constexpr std::array<unsigned, 7> kRgbBits = {7, 6, 3, 2, 5, 4, 1};
    constexpr int kSlack = 64;
    const size_t width = picture.size.width;
    bool shows = picture.size == kVideoSize;
    for (size_t i = 0; shows && i < 3 * kRgbBits.size(); i++) {
        const size_t pixel = picture.size.height / 4 * width + (2 * (i / 3) + 1) * width / 14;
        const int wanted = kRgbBits[i / 3] >> (2 - i % 3) & 1 ? 255 : 0;
        shows = std::abs(picture.rgb[3 * pixel + i % 3] - wanted) < kSlack;
    }
    return shows;
}

Outcome tryRoundTrip(const app::ElementList &encoder)
{
    app::ElementList elements = app::trialVideo(kVideoSize, kFrames, "smpte100");
    elements += encoder;
    const Playback played =
        play(elements += {{"decodebin"}, {"videoconvert"}, app::caps("video/x-raw,format=RGB")});
    if (played.frames < kFrames)
        return {Failed, fmt::format("{} of {} frames came back. {}", played.frames, kFrames,
                                    played.failure)};
    if (!showsColorBars(pictureOf(played.last)))
        return {Failed, fmt::format("The picture came back wrong from {}.", played.decoder)};
    return {Passed, fmt::format("720p goes through it and {} at {:.0f} frames a second.",
                                played.decoder, played.framesPerSecond)};
}

/* Nothing of the picture is kept or reported. */
Outcome tryCamera(const app::ElementList &elements, const std::string &what)
{
    const Playback played = play(elements);
    if (played.frames < 2)
        return {Failed, fmt::format("{}gives no video. {}", what, played.failure)};
    const GstVideoInfo &info = played.last.info;
    return {Passed, fmt::format("{}gives {}x{} {} at {:.1f} frames a second.", what, info.width,
                                info.height, GST_VIDEO_INFO_NAME(&info), played.framesPerSecond)};
}

} // namespace

void checkCodecs(Report &report)
{
    report.beginSection("Codecs");
    const app::HostCapabilities host = app::probeHost();
    app::OutputConfig output;
    output.size = {kVideoSize, ""};
    const auto encoders = app::EncoderChoice(output, host, {}).installed();
    for (const auto &encoder : encoders)
        report.check(encoder.first, [&] { return tryRoundTrip(encoder.second); });
    if (encoders.empty())
        report.check("encoders", [] { return Outcome{Skipped, "None is installed."}; });
}

void checkCameras(Report &report)
{
    report.beginSection("Cameras");
    bool hasCsi = false;
    bool hasOther = false;
    for (const Finding &camera : findCameras()) {
        /* These nodes are parts of an image processor, which only libcamera can set up. */
        if (containsAny(camera.detail,
                        {"unicam", "rp1-cfe", "bcm2835-isp", "pispbe", "rkisp", "rkcif"})) {
            hasCsi |= !containsAny(camera.detail, {"bcm2835-isp", "pispbe"});
            continue;
        }
        hasOther = true;
        report.check(camera.name, [&] {
            if (!camera.usable)
                return Outcome{Failed, camera.detail};
            return tryCamera({{"v4l2src", {{"device", camera.name}}}, {"decodebin"}},
                             camera.detail.substr(0, camera.detail.find(", in ")) + " ");
        });
    }
    if (hasCsi)
        report.check("libcamerasrc", [] {
            return tryCamera({{"libcamerasrc"}, app::caps("video/x-raw,format=NV12")}, "It ");
        });
    else if (!hasOther)
        report.check("camera", [] { return Outcome{Skipped, "None is attached."}; });
}

void checkDisplay(Report &report)
{
    report.beginSection("Display");
    const app::HostCapabilities host = app::probeHost();
    const bool windowed = !host.windowSink.empty();
    report.check(windowed ? host.windowSink : "kmssink", [&] {
        if (!windowed && host.drmDriver.empty())
            return Outcome{Skipped, "There is no desktop and no monitor."};
        app::OutputConfig output;
        output.kind = windowed ? app::SinkKind::Window : app::SinkKind::Kms;
        app::ElementList elements = app::trialVideo(kVideoSize, 4 * kFrames, "smpte100");
        elements += app::sinkElements(output, host, [](const std::string &) {});
        const app::Clock::time_point began = app::Clock::now();
        if (const std::string failure = app::playToEnd(elements, kLongestVideo); !failure.empty())
            return Outcome{Failed, failure};
        const std::chrono::duration<double> taken = app::Clock::now() - began;
        return Outcome{Passed, fmt::format("It took colour bars at {:.0f} frames a second.",
                                           4 * kFrames / taken.count())};
    });
}

} // namespace nnpipe::self_test

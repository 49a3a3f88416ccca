/* The elements that make raw video of an input. */

#include <algorithm>

#include <glib.h>

#include "app/config/paths.h"
#include "app/plan/element_list.h"
#include "base/text.h"
#include "base/url.h"

namespace nnpipe::app {

namespace {

/* Left to itself, a camera gives its largest size at its highest rate. */
constexpr Size kUsualSize = {1280, 720};

std::string rateField(Rate rate)
{
    return fmt::format(",framerate={}/{}", rate.frames, rate.seconds);
}

std::string sizeFields(const InputConfig &input)
{
    if (!input.width && !input.height)
        return fmt::format(",width={},height={}", kUsualSize.width, kUsualSize.height);
    return (input.width ? fmt::format(",width={}", *input.width) : "") +
           (input.height ? fmt::format(",height={}", *input.height) : "");
}

/* GStreamer's names are in capitals, but for the x that stands for padding. */
std::string formatField(const std::string &format)
{
    std::string name = toLower(format) == "yuyv" ? "YUY2" : format;
    std::ranges::transform(name, name.begin(), [](char c) {
        return g_ascii_tolower(c) == 'x' ? 'x' : g_ascii_toupper(c);
    });
    return ",format=" + name;
}

/* To TI's apps, `yuv` is any raw format. */
std::string rawFormatOr(const InputConfig &input, const std::string &usual)
{
    return input.format && toLower(*input.format) != "yuv" ? *input.format : usual;
}

/* Best first. A camera that lacks the rate is taken at its own; a stated size is binding. */
ElementSpec cameraCaps(const InputConfig &input, const std::vector<std::string> &types)
{
    std::vector<std::string> modes = {sizeFields(input) + rateField(*input.rate),
                                      sizeFields(input)};
    if (!input.width && !input.height)
        modes.emplace_back();
    std::vector<std::string> overrides;
    for (const std::string &mode : modes) {
        for (const std::string &type : types)
            overrides.push_back(type + mode);
    }
    return caps(join(overrides, ";"));
}

bool isBayer(const std::string &format)
{
    return format == "raw" ||
           containsAny(format.substr(0, 4), {"rggb", "bggr", "gbrg", "grbg", "bggi"});
}

ElementList tiImaging(const InputConfig &input, const std::string &format,
                      const HostCapabilities &host, const MessageCallback &warn)
{
    const Value sensorValue{.text = input.sensor.valueOr("imx219"),
                            .origin = input.sensor.origin()};
    const int index = sensorValue.asChoice({"imx219", "imx390", "ov2312"});
    const std::string sensor = std::array{"SENSOR_SONY_IMX219_RPI", "SENSOR_SONY_IMX390_UB953_D3",
                                          "SENSOR_OV2312_UB953_LI"}
                                   .at(index);
    const int highestBit = std::array{format == "rggb10" ? 9 : 7, 11, 9}.at(index);

    /* SDK 9 moved the tuning files into a folder for each mode. */
    const Path tuning = Path("/opt/imaging") / toLower(sensorValue.text);
    const Path folder = isFile(tuning / "dcc_viss.bin") ? tuning : tuning / "linear";
    ElementSpec isp = {"tiovxisp",
                       {{"sensor-name", sensor},
                        {"dcc-isp-file", folder / "dcc_viss.bin"},
                        {"format-msb", std::to_string(highestBit)},
                        {"sink_0::dcc-2a-file", folder / "dcc_2a.bin"}}};
    if (!format.starts_with("bggi"))
        isp.properties.push_back({"sink_0::device", input.subdevice});

    ElementList elements = {isp, caps("video/x-raw,format=NV12")};
    if (*input.lensCorrection && host.hasElement("tiovxldc"))
        elements += {{"tiovxldc", {{"sensor-name", sensor}, {"dcc-file", folder / "dcc_ldc.bin"}}},
                     caps("video/x-raw,format=NV12,width=1920,height=1080")};
    else if (*input.lensCorrection)
        warn(input.lensCorrection.origin() +
             ": TI's tiovxldc is not installed, so the lens is not corrected.");
    return elements;
}

ElementList bayerCamera(const InputConfig &input, ElementSpec source, const HostCapabilities &host,
                        const MessageCallback &warn)
{
    const std::string format = toLower(*input.format) == "raw" ? "rggb" : toLower(*input.format);
    if (host.hasElement("tiovxisp")) {
        source.properties.push_back({"io-mode", "dmabuf-import"});
        ElementList elements = {source,
                                {"queue", {{"leaky", "downstream"}}},
                                cameraCaps(input, {"video/x-bayer,format=" + format})};
        return elements += tiImaging(input, format, host, warn);
    }

    if (format.starts_with("bggi"))
        throw Error(
            ErrorKind::Settings,
            "{}: only TI's tiovxisp reads this RGB-IR pattern, and it is not installed. Run "
            "on a TI board, or use another camera.",
            input.format.origin());
    const bool deep = format.size() > 4;
    warn(fmt::format(
        "{}: TI's tiovxisp is not installed, so bayer2rgb converts the frames{}. There is "
        "no auto-exposure or white balance, and sen-id, subdev-id and ldc do nothing. "
        "'source: libcamera' may have an ISP.",
        input.format.origin(), deep ? ", which at this depth needs GStreamer 1.24" : ""));
    const char *order = deep && !format.ends_with('e') ? "le" : "";
    return {source, cameraCaps(input, {"video/x-bayer,format=" + format + order}), {"bayer2rgb"}};
}

ElementList camera(const InputConfig &input, const HostCapabilities &host,
                   const MessageCallback &warn)
{
    const ElementSpec source = {"v4l2src", {{"device", *input.source}}};
    const std::string format = toLower(*input.format);
    if (isBayer(format))
        return bayerCamera(input, source, host, warn);
    if (*input.lensCorrection)
        warn(input.lensCorrection.origin() +
             ": this needs a Bayer format and TI's ISP, so it is ignored.");

    std::vector<std::string> types = {"video/x-raw", "image/jpeg"};
    if (format == "jpeg" || format == "mjpeg" || format == "mjpg")
        types = {"image/jpeg"};
    else if (format == "h264" || format == "h265")
        types = {"video/x-" + format};
    else if (format == "yuv")
        return {source, cameraCaps(input, {"video/x-raw"})};
    else if (input.format)
        return {source, cameraCaps(input, {"video/x-raw" + formatField(*input.format)})};
    return {source, cameraCaps(input, types), {"decodebin"}};
}

ElementList libcamera(const InputConfig &input)
{
    ElementSpec source = {"libcamerasrc"};
    if (const size_t colon = input.source->find(':'); colon != std::string::npos)
        source.properties.push_back({"camera-name", input.source->substr(colon + 1)});
    return {source, caps("video/x-raw" + formatField(rawFormatOr(input, "NV12")) +
                         sizeFields(input) + (input.rate ? rateField(*input.rate) : ""))};
}

/* The password is a property of its own, so that no element's message or log quotes it. */
ElementSpec networkSource(const char *factory, const std::string &url,
                          const std::vector<Property> &more)
{
    const SplitUrl address = splitUrl(url);
    ElementSpec source = {factory, {{"location", address.url}}};
    if (!address.user.empty()) {
        source.properties.push_back({"user-id", address.user});
        source.properties.push_back({"user-pw", address.password.value_or("")});
    }
    source.properties.insert(source.properties.end(), more.begin(), more.end());
    return source;
}

ElementList rtsp(const std::string &url, const char *reader)
{
    /* In microseconds: when to give up on UDP and try TCP, and when to give up on that. */
    return {networkSource("rtspsrc", url,
                          {{"latency", "100"}, {"timeout", "2000000"}, {"tcp-timeout", "4000000"}}),
            caps("application/x-rtp,media=video"),
            {reader}};
}

ElementList network(const InputConfig &input)
{
    if (input.kind == SourceKind::Rtsp)
        return rtsp(*input.source, "decodebin");
    if (input.kind == SourceKind::HttpFile)
        return {networkSource("souphttpsrc", *input.source, {}), {"decodebin"}};
    return {networkSource("souphttpsrc", *input.source,
                          {{"is-live", "true"}, {"do-timestamp", "true"}, {"retries", "0"}}),
            {"decodebin"}};
}

ElementList elementaryStream(const InputConfig &input)
{
    const bool h265 = containsAny(extensionOf(*input.source), {"265", "hevc"});
    const std::string codec = h265 ? "h265" : "h264";
    ElementList elements = {{"filesrc", {{"location", *input.source}}}};
    if (input.rate)
        elements.push_back(
            caps("video/x-" + codec + ",stream-format=byte-stream" + rateField(*input.rate)));
    return elements += {{codec + "parse"}, {"decodebin"}};
}

/* For the printed line. The app reads pictures by itself. */
ElementList pictures(const InputConfig &input)
{
    const bool png = extensionOf(*input.source) == ".png";
    const std::string rate = rateField(input.rate.valueOr({1, 1}));
    if (input.kind == SourceKind::Sequence)
        return {{"multifilesrc",
                 {{"location", NumberedName::of(*input.source).asFormat()},
                  {"index", std::to_string(input.index)},
                  {"start-index", std::to_string(input.index)},
                  {"caps", (png ? "image/png" : "image/jpeg") + rate}}},
                {png ? "pngdec" : "jpegdec"}};

    ElementSpec repeat = {"imagefreeze"};
    if (!input.loop)
        repeat.properties.push_back({"num-buffers", "1"});
    return {{"filesrc", {{"location", *input.source}}},
            {"decodebin"},
            repeat,
            caps("video/x-raw" + rate)};
}

/* Phones store a video as the sensor lay, with a tag that says how to turn it. */
ElementList turnedUpright(ElementList elements)
{
    return elements += {{"videoconvert"}, {"videoflip", {{"video-direction", "auto"}}}};
}

ElementList testPattern(const InputConfig &input)
{
    return {{"videotestsrc", {{"pattern", input.pattern.valueOr("ball"), input.pattern.origin()}}},
            caps("video/x-raw" + formatField(rawFormatOr(input, "NV12")) + sizeFields(input) +
                 rateField(*input.rate))};
}

} // namespace

ElementList undecodedRtsp(const std::string &url)
{
    return rtsp(url, "parsebin");
}

ElementList containerElements(const InputConfig &input)
{
    return {input.kind == SourceKind::HttpFile
                ? networkSource("souphttpsrc", *input.source, {})
                : ElementSpec{"filesrc", {{"location", *input.source}}},
            {"parsebin"}};
}

ElementList sourceElements(const InputConfig &input, const HostCapabilities &host,
                           const MessageCallback &warn)
{
    using enum SourceKind;
    ElementList elements;
    switch (input.kind) {
    case Camera:
        return camera(input, host, warn);
    case Libcamera:
        return libcamera(input);
    case TestPattern:
        return testPattern(input);
    case Rtsp:
        elements = network(input);
        break;
    case HttpStream:
    case HttpFile:
        elements = turnedUpright(network(input));
        break;
    case Video:
        elements = turnedUpright({{"filesrc", {{"location", *input.source}}}, {"decodebin"}});
        break;
    case Elementary:
        elements = elementaryStream(input);
        break;
    case Image:
    case Sequence:
        elements = pictures(input);
        break;
    case PictureSet:
        /* No stock element reads a list of files. */
        elements = {{"appsrc"}};
        break;
    case Fragment:
        elements = {fragment(*input.source), {"decodebin"}};
        if (host.traitsOf(*input.source).mayNeedTurning)
            elements = turnedUpright(std::move(elements));
        break;
    }
    if (input.width || input.height)
        elements += scaledTo(*input.width, *input.height);
    return elements;
}

} // namespace nnpipe::app

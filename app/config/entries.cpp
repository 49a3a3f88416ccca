#include "app/config/entries.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "app/config/overrides.h"
#include "app/config/paths.h"
#include "app/config/picture_set.h"
#include "app/config/shard.h"
#include "base/text.h"
#include "base/url.h"

namespace nnpipe::app {

namespace {

bool isAmong(std::string_view word, std::initializer_list<std::string_view> overrides)
{
    return std::ranges::count(overrides, word) > 0;
}

Rate readRate(const Value &value)
{
    constexpr int kLargestTerm = 1'000'000;
    constexpr int kThousandths = 1000;
    const double number = value.asNumber(0.001, 1000);
    const std::vector<std::string> terms = split(value.text, '/');
    Rate rate = {static_cast<int>(std::lround(number * kThousandths)), kThousandths};
    const std::optional<int> frames = parseInteger(terms.front(), 1, kLargestTerm);
    const std::optional<int> seconds = parseInteger(terms.back(), 1, kLargestTerm);
    if (terms.size() == 2 && frames && seconds)
        rate = {*frames, *seconds};
    const int common = std::gcd(rate.frames, rate.seconds);
    return {rate.frames / common, rate.seconds / common};
}

/* It goes into caps, so it may only be a word. */
std::string readWord(const Value &value)
{
    const auto isPlain = [](unsigned char c) {
        return c < 128 && (std::isalnum(c) || c == '_' || c == '-');
    };
    if (!std::ranges::all_of(value.asText(), isPlain))
        value.refuse("one word of letters and digits.");
    return value.text;
}

/* An entry may be just its main value, as in "cam: /dev/video0". */
struct MainValue {
    std::optional<Value> value;
    bool isFragment = false;
    /* If set, these are read in place of the entry's own keys. */
    std::optional<std::vector<YamlFile::Entry>> changedKeys;

    void listen(KeyReader &reader, const std::string &key, bool fragment = false)
    {
        reader.on(key, [this, fragment](const Value &given) {
            if (value)
                throw Error(ErrorKind::Settings,
                            "{}: this sets the same thing as {}. Keep one of the two.",
                            given.origin, value->origin);
            value = given;
            isFragment = fragment;
        });
    }

    /* Returns whether there is one. */
    bool read(Document document, const KeyReader &reader, const YamlFile::Entry &entry,
              const char *kind, const char *example, bool takesList = false)
    {
        const std::string owner = fmt::format("the {} '{}'", kind, entry.name);
        bool clean = true;
        if (changedKeys)
            clean = reader.read(*changedKeys, owner);
        else if (entry.node.IsScalar())
            clean = document.diagnostics.attempt([&] { value = document.file.valueOf(entry); });
        else
            clean = reader.read(entry, owner);
        if (takesList && value && value->kind == Value::Kind::List && !isFragment &&
            !value->items.empty())
            return true;
        if (value && !document.diagnostics.attempt([&] { value->asText(); }))
            return false;
        if (clean && (!value || value->text.empty()))
            document.diagnostics.error(fmt::format(
                "{}: {} lacks its main key. Add one, such as '{}'.", entry.place, owner, example));
        return value && !value->text.empty();
    }
};

SourceKind kindOfAddress(const Value &source)
{
    const std::string scheme = schemeOf(source.text);
    if (isAmong(scheme, {"rtsp", "rtsps", "rtspt", "rtspu", "rtsph"}))
        return SourceKind::Rtsp;
    if (!isAmong(scheme, {"http", "https"}))
        throw Error(ErrorKind::Settings,
                    "{}: only rtsp and http addresses are known. Give a file by its path, and any "
                    "other source as a fragment under the key 'gstreamer'.",
                    source.origin);
    return namesVideoFile(source.text) ? SourceKind::HttpFile : SourceKind::HttpStream;
}

void settlePictureSet(InputConfig &input, const Value &source)
{
    input.kind = SourceKind::PictureSet;
    for (const std::string &member :
         source.kind == Value::Kind::List ? source.items : std::vector{source.text}) {
        const Value value = {.text = member, .base = source.base};
        input.members.push_back(isPattern(findPath(value))
                                    ? findPath(value, folderOfPattern(member))
                                    : findPath(value));
    }
    input.source = {input.members[0], source.origin};
}

void settleSource(InputConfig &input, const Value &source)
{
    using enum SourceKind;
    if (source.kind == Value::Kind::List)
        return settlePictureSet(input, source);
    std::string text = source.text;
    const std::string extension = extensionOf(text);
    if (isAmong(text, {"LINUX_CAM", "RTOS_CAM", "VIDEO", "H264_VID", "H265_VID", "RAW_IMG"}))
        throw otherDialect(source.origin);

    if (text.find("://") != std::string::npos) {
        input.kind = kindOfAddress(source);
    } else if (namesV4l2Camera(text)) {
        input.kind = Camera;
    } else if (text == "videotestsrc") {
        input.kind = TestPattern;
    } else if (namesLibcamera(text)) {
        input.kind = Libcamera;
    } else if (isDirectory(findPath(source)) || isPattern(findPath(source))) {
        return settlePictureSet(input, source);
    } else if (namesJpegOrPng(text)) {
        const NumberedName name = NumberedName::of(text);
        input.kind = name.digits && !isFile(findPath(source)) ? Sequence : Image;
        text = findPath(source, input.kind == Sequence ? name.at(input.index) : text);
    } else {
        const bool bare = isAmong(extension, {".h264", ".264", ".h265", ".265", ".hevc"});
        input.kind = bare ? Elementary : Video;
        text = findPath(source);
    }
    input.source = {text, source.origin};
}

void settleSink(OutputConfig &output, const Value &sink)
{
    using enum SinkKind;
    std::string text = sink.text;
    if (text.find("://") != std::string::npos) {
        output.kind = Rtsp;
        output.rtsp = RtspAddress::parse(sink);
    } else if (namesRecording(text) || namesJpegOrPng(text)) {
        output.kind = namesRecording(text) ? Recording : Pictures;
        text = findPlaceFor(sink);
    } else if (text.ends_with('/')) {
        output.kind = Folder;
        text = findPath(sink);
    } else if (text.find_first_of("./ !=") != std::string::npos) {
        sink.refuse(
            "window, kmssink, remote, an rtsp:// address, an element's name, a folder that ends in "
            "/, or a file that "
            "ends in .mp4, .mkv, "
            ".mov, .webm, .jpg or .png. A GStreamer fragment goes under the key 'gstreamer'.");
    } else {
        output.kind = text == "kmssink"  ? Kms
                      : text == "window" ? Window
                      : text == "remote" ? Remote
                                         : Element;
    }
    output.sink = {text, sink.origin};
}

std::string findModelPath(const Value &value)
{
    /* An entry of a JeVois zoo file follows the file's name. */
    const size_t mark = value.text.rfind('#');
    const Path whole = findPath(value);
    const bool entry = mark != std::string::npos && isYamlName(value.text.substr(0, mark));
    return entry ? findPath(value, value.text.substr(0, mark)) : whole;
}

class ModelReader
{
public:
    ModelReader(Document document, ModelConfig &model) : document_(document), model_(model) {}

    void listen(KeyReader &reader)
    {
        listenToTiKeys(reader);
        listenToSettings(reader, std::nullopt);
        for (const Section section :
             {Section::Preprocess, Section::Inference, Section::Postprocess}) {
            reader.onEntry(nameOf(section), [this, section](const YamlFile::Entry &entry) {
                KeyReader inner(document_);
                listenToSettings(inner, section);
                inner.read(entry, fmt::format("{} of the model '{}'", entry.name, model_.name));
            });
        }
    }

private:
    void choose(const Key &key, const Value &given, bool onlyForDetectors = false)
    {
        PropertyOverride propertyOverride = overrideOf(key, given);
        propertyOverride.onlyForDetectors = onlyForDetectors;
        /* Files are only opened once the syntax is right. */
        if (given.kind != Value::Kind::Text || !isAmong(key.name, {"labels", "anchors"}))
            key.assign(trial_, propertyOverride.value);
        model_.overrides.push_back(std::move(propertyOverride));
    }

    void listenToTiKeys(KeyReader &reader)
    {
        reader.on("viz_threshold",
                  [this](const Value &value) { choose(*findKey("threshold"), value, true); });
        reader.on("topN", [this](const Value &value) { choose(*findKey("top-k"), value); });
        reader.on("alpha", [this](const Value &value) {
            /* TI's alpha is the weight of the video. */
            choose(*findKey("opacity"),
                   {.text = fmt::format("{:g}", 1 - value.asNumber(0, 1)), .origin = value.origin});
        });
        reader.on("labels_path", [this](const Value &value) {
            if (isFile(findPath(value)))
                choose(*findKey("labels"), value);
            else if (!value.text.empty())
                model_.missingLabels = value;
        });
    }

    void listenToSettings(KeyReader &reader, std::optional<Section> only)
    {
        for (const Key &key : allKeys()) {
            if (std::string_view(key.name) != "model" && key.section == only.value_or(key.section))
                reader.onEntry(key.name, [this, &key](const YamlFile::Entry &entry) {
                    choose(key, key.valueIn(document_.file, entry));
                });
        }
    }

    Document document_;
    ModelConfig &model_;
    Description trial_;
};

void listenToEncoding(KeyReader &reader, OutputConfig &output, Setting<Encoding> &implied)
{
    reader.on("encoding", [&](const Value &value) {
        output.encoding = {static_cast<Encoding>(value.asChoice({"h264", "mp4", "jpeg"})),
                           value.origin};
    });
    reader.on("encoder", [&](const Value &value) {
        output.encoder = {readWord(value), value.origin};
        if (containsAny(value.text, {"jpeg"}))
            implied = {Encoding::Jpeg, value.origin};
    });
    reader.on("payloader", [&](const Value &value) {
        const int propertyOverride = value.asChoice({"rtph264pay", "mp4mux", "multipartmux"});
        implied = {static_cast<Encoding>(propertyOverride), value.origin};
    });
    reader.onInteger("bitrate", output.bitsPerSecond, 1000, 2'000'000'000);
    reader.onInteger("gop-size", output.keyframeInterval, 1, 100'000);
    reader.on("match-input", [&](const Value &value) {
        output.matchesInput = {value.asFlag(), value.origin};
    });
}

} // namespace

Description ModelConfig::describe(bool detector) const
{
    Description description{{{*path}, path.origin()}};
    for (const PropertyOverride &propertyOverride : overrides) {
        if (detector || !propertyOverride.onlyForDetectors)
            propertyOverride.key->assign(description, propertyOverride.value);
    }
    return description;
}

bool InputConfig::ends() const
{
    using enum SourceKind;
    return frames ||
           (!loop && (kind == HttpFile || kind == Video || kind == Elementary || isPictures()));
}

bool OutputConfig::writesOwnPictures() const
{
    return kind == SinkKind::Folder ||
           (kind == SinkKind::Pictures && *matchesInput && !NumberedName::of(*sink).digits);
}

InputConfig readInput(Document document, const InputEntry &entry)
{
    InputConfig input{{entry.name, entry.place}};
    KeyReader reader(document);
    MainValue source = {.changedKeys = entry.changedKeys};
    source.listen(reader, "source");
    source.listen(reader, "gstreamer", true);
    reader.on("main-stream", [&](const Value &value) {
        if (!schemeOf(value.asText()).starts_with("rtsp"))
            throw Error(ErrorKind::Settings, "{}: this takes an address that begins with rtsp://.",
                        value.origin);
        input.mainStream = {value.text, value.origin};
    });
    reader.onInteger("width", input.width, 1, kLongestFrameSide);
    reader.onInteger("height", input.height, 1, kLongestFrameSide);
    reader.on("framerate", [&](const Value &value) {
        input.rate = {readRate(value), value.origin};
    });
    reader.on("format", [&](const Value &value) {
        if (!isAmong(toLower(readWord(value)), {"", "auto"}))
            input.format = {value.text, value.origin};
    });
    reader.onInteger("index", input.index, 0, INT_MAX / 2);
    reader.onFlag("loop", input.loop);
    reader.onFlag("drop", input.drop);
    reader.onInteger("frames", input.frames, 1, INT_MAX / 2);
    reader.onText("pattern", input.pattern);
    reader.onInteger("shard", input.shard, 0, Shard::kMost - 1);
    listenToStreamKeys(document, reader, input.stream, Reach::OneStream);
    reader.on("subdev-id", [&](const Value &value) {
        input.subdevice =
            (parseInteger(value.asText(), 0, INT_MAX) ? "/dev/v4l-subdev" : "") + value.text;
    });
    reader.on("sen-id", [&](const Value &value) {
        input.sensor = {readWord(value), value.origin};
    });
    reader.on("ldc", [&](const Value &value) {
        input.lensCorrection = {value.asFlag(), value.origin};
    });

    if (!source.read(document, reader, entry, "input", "source: /dev/video0", true) ||
        !source.value)
        return input;
    if (source.isFragment) {
        input.kind = SourceKind::Fragment;
        input.source = {source.value->text, source.value->origin};
    } else {
        document.diagnostics.attempt([&] { settleSource(input, *source.value); });
    }
    return input;
}

ModelConfig readModel(Document document, const YamlFile::Entry &entry)
{
    ModelConfig model{{entry.name, entry.place}};
    KeyReader reader(document);
    MainValue path;
    path.listen(reader, "model_path");
    path.listen(reader, "model");
    ModelReader settings(document, model);
    settings.listen(reader);
    if (path.read(document, reader, entry, "model", "model_path: net.onnx") && path.value)
        model.path = {findModelPath(*path.value), path.value->origin};
    return model;
}

OutputConfig readOutput(Document document, const YamlFile::Entry &entry)
{
    OutputConfig output{{entry.name, entry.place}};
    KeyReader reader(document);
    MainValue sink;
    sink.listen(reader, "sink");
    sink.listen(reader, "gstreamer", true);
    Setting<int> width;
    Setting<int> height;
    reader.onInteger("width", width, 1, kLongestFrameSide);
    reader.onInteger("height", height, 1, kLongestFrameSide);
    reader.on("layout", [&](const Value &value) {
        output.grid = value.asChoice({"placed", "grid"}) == 1;
    });
    reader.onInteger("connector", output.connector, 0, INT_MAX);
    reader.on("host", [&](const Value &value) { output.host = value.asText(); });
    reader.onInteger("port", output.port, 1, 65535);
    Setting<Encoding> implied;
    listenToEncoding(reader, output, implied);
    reader.on("overlay-perf-type", [&](const Value &value) {
        output.performance =
            static_cast<PerformanceStyle>(value.asChoice({"none", "text", "graph"}));
    });
    refuseStreamKeys(reader);
    bool overlay = false;
    reader.onFlag("overlay-performance", overlay);
    reader.on("properties", [&](const Value &value) {
        output.properties = {value.asOptions(), value.origin};
    });

    const size_t errors = document.diagnostics.errors();
    const bool given = sink.read(document, reader, entry, "output", "sink: window");
    output.encoding.inherit(implied);
    if (overlay && output.performance == PerformanceStyle::None)
        output.performance = PerformanceStyle::Graph;
    if (width && height)
        output.size = {{*width, *height}, width.origin()};
    else if ((width || height) && errors == document.diagnostics.errors())
        document.diagnostics.error(
            fmt::format("{}: an output needs both width and height, or neither.",
                        (width ? width : height).origin()));

    if (!given || !sink.value)
        return output;
    if (sink.isFragment) {
        output.kind = SinkKind::Fragment;
        output.sink = {sink.value->text, sink.value->origin};
    } else {
        document.diagnostics.attempt([&] { settleSink(output, *sink.value); });
    }
    return output;
}

DebugConfig readDebug(Document document, const YamlFile::Entry &entry)
{
    DebugConfig debug{.mask = DebugConfig::FrameResults};
    KeyReader reader(document);
    reader.onInteger("enable_mask", debug.mask, 0, 7);
    reader.on("out_dir", [&](const Value &value) { debug.folder = findPath(value); });
    reader.onInteger("start_frame", debug.firstFrame, 0, INT_MAX);
    reader.onInteger("end_frame", debug.lastFrame, 0, INT_MAX);
    if (reader.read(entry, "debug") && debug.lastFrame < debug.firstFrame)
        document.diagnostics.error(fmt::format(
            "{}: end_frame comes before start_frame. Frames count from 1.", entry.place));
    return debug;
}

Error otherDialect(const std::string &place)
{
    return {ErrorKind::Settings,
            "{}: this is a config of edgeai-tiovx-apps, whose format is another. Use one for "
            "app_edgeai, from edgeai-gst-apps.",
            place};
}

} // namespace nnpipe::app

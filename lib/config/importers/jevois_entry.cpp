#include "config/importers/jevois_entry.h"

#include <cmath>
#include <set>

#include "base/error.h"
#include "config/keys.h"
#include "config/labels/labels.h"
#include "config/setting_text.h"

namespace nnpipe {

namespace {

constexpr const char *kShareFolder = "/jevoispro/share";

/* Keys that choose a runtime or a menu. Here the model's file chooses the backend. */
bool changesNoResult(const std::string &key)
{
    static const std::set<std::string> kKeys = {
        "comment",    "url",           "nettype",  "processing", "extramodel",
        "library",    "backend",       "target",   "turbo",      "verifygraph",
        "ovxver",     "tpunum",        "spunum",   "dequant",    "segtype",
        "masksmooth", "detecttypeobb", "posetype", "detecttype", "nmsperclass",
        "sigmoid",    "classes",       "skeleton", "dthresh",    "jthresh"};
    return kKeys.contains(key);
}

class Translator
{
public:
    explicit Translator(const JevoisEntry &entry) : entry_(entry) {}

    ModelSource translate()
    {
        if (!entry_.keys.contains("model"))
            throw Error(ErrorKind::Settings, "{}: '{}' names no model. Add a line 'model: FILE'.",
                        entry_.place, entry_.name);
        ModelSource source{entry_.name, locate(take("model", "").asText())};
        copy("input-tensors", "intensors");
        copy("output-tensors", "outtensors");
        copy("extra-inputs", "extraintensors");
        copy("output-transform", "outtransform");
        if (const Value config = take("config", ""); !config.asText().empty())
            description_.inference.options = {{{"config", locate(config.text).string()}},
                                              config.origin};
        takePreprocessing();
        takePostprocessing();
        takeLabels();

        std::vector<std::string> ignored;
        for (const auto &[key, value] : entry_.keys) {
            if (!used_.contains(key) && !changesNoResult(key))
                ignored.push_back(key);
        }
        if (!ignored.empty())
            source.warnings.push_back(fmt::format("{}: these keys of '{}' have no effect here, so "
                                                  "results may differ from JeVois's: {}.",
                                                  entry_.place, entry_.name, join(ignored)));
        source.description = std::move(description_);
        return source;
    }

private:
    Value take(const std::string &key, const char *absent)
    {
        used_.insert(key);
        const auto found = entry_.keys.find(key);
        if (found != entry_.keys.end())
            return found->second;
        return {.text = absent,
                .origin = fmt::format("{}: JeVois's default {}", entry_.place, key)};
    }

    /* Sets our key to the text, as a consequence of their value. */
    void set(const char *key, const std::string &text, const Value &cause)
    {
        findKey(key)->assign(description_, {.text = text, .origin = cause.origin});
    }

    void copy(const char *key, const std::string &theirs, const char *absent = "")
    {
        findKey(key)->assign(description_, take(theirs, absent));
    }

    void copyPercentage(const char *key, const std::string &theirs, const char *absent)
    {
        const Value value = take(theirs, absent);
        set(key, fmt::format("{}", value.asNumber(0, 100) / 100), value);
    }

    void choose(const char *key, const std::string &theirs, const char *absent, const char *ifFalse,
                const char *ifTrue)
    {
        const Value value = take(theirs, absent);
        set(key, value.asChoice({"false", "true"}) ? ifTrue : ifFalse, value);
    }

    /* Paths start from JeVois's share folder, which is the zoo's or one above it. */
    Path locate(const std::string &name)
    {
        const Path relative = Path(take("dataroot", "").asText()) / name;
        for (const Path &base :
             {entry_.root, entry_.root / "..", entry_.root / "../..", Path(kShareFolder)}) {
            if (isFile(base / relative))
                return base / relative;
        }
        return entry_.root / relative;
    }

    [[noreturn]] void refuseScript(const Value &value) const
    {
        throw Error(ErrorKind::Settings,
                    "{}: '{}' uses a Python script, which cannot run here. Choose another entry, "
                    "or write a description for its model.",
                    value.origin, entry_.name);
    }

    void takePreprocessing()
    {
        if (const Value kind = take("preproc", "Blob"); kind.asChoice({"blob", "python"}) == 1)
            refuseScript(kind);
        choose("resize", "letterbox", "false", "stretch", "crop");
        if (!isGray())
            choose("color", "rgb", "true", "bgr", "rgb");
        if (take("interp", "Linear").text != "Linear" && entry_.keys.contains("interp"))
            used_.erase("interp");

        const Value meanValue = take("mean", "127.5");
        const Value scaleValue = take("scale", "2/255");
        PerChannel mean = meanValue.asPerChannel();
        PerChannel scale = scaleValue.asPerChannel();
        const PerChannel stdev = take("stdev", "1").asPerChannel();
        for (size_t channel = 0; channel < scale.size(); channel++)
            scale[channel] /= stdev[channel];
        applyShortcuts(stdev, mean, scale);
        set("mean", fmt::format("{},{},{}", mean[0], mean[1], mean[2]), meanValue);
        set("scale", fmt::format("{},{},{}", scale[0], scale[1], scale[2]), scaleValue);
    }

    bool isGray() const
    {
        const auto &inputs = *description_.inference.inputTensors;
        return !inputs.empty() && inputs[0].shape.size() == 4 &&
               (inputs[0].shape[1] == 1 || inputs[0].shape[3] == 1);
    }

    /* For some integer inputs JeVois leaves out part of what the entry says. */
    void applyShortcuts(const PerChannel &stdev, PerChannel &mean, PerChannel &scale)
    {
        auto &setting = description_.inference.inputTensors;
        if (setting->empty())
            return;
        std::vector<TensorSpec> inputs = *setting;
        TensorSpec &input = inputs[0];
        const Quantization quantization = input.quantization.value_or(Quantization());
        if (input.type == DataType::UInt8 && quantization.isIdentity()) {
            input.quantization = Quantization();
            setting = {inputs, setting.origin()};
            mean = {0, 0, 0};
            scale = {1, 1, 1};
        } else if (containsAny(input.text, {":dfp:"}) && stdev == PerChannel{1, 1, 1}) {
            /* The pixel is shifted into place, and the mean is taken from the stored number. */
            const bool subtracts = std::max({mean[0], mean[1], mean[2]}) > 1;
            for (float &channel : mean)
                channel = subtracts ? channel * quantization.scale * 256 : 0;
            scale.fill(1 / 256.0F);
        }
    }

    void takePostprocessing()
    {
        enum Kind { Classify, Detect, DetectObb, Segment, Pose, YuNet, Stub, Python };
        const Value value = take("postproc", "Classify");
        const int kind = value.asChoice(
            {"classify", "detect", "detectobb", "segment", "pose", "yunet", "stub", "python"});
        if (kind == Python)
            refuseScript(value);
        if (kind == Stub) {
            set("decoder", "raw", value);
        } else if (kind == Segment) {
            set("decoder", "segmentation", value);
            copy("background", "bgid", "0");
            const Value alpha = take("alpha", "64");
            set("opacity", fmt::format("{}", alpha.asNumber(0, 255) / 255), alpha);
        } else if (kind == Classify) {
            set("decoder", "classification", value);
            copyPercentage("threshold", "cthresh", "20");
            copy("top-k", "top", "5");
            choose("activation", "softmax", "false", "auto", "softmax");
        } else {
            takeBoxRules();
            if (kind == Detect)
                takeDetectType();
            else
                set("decoder",
                    kind == Pose    ? "yolov8-pose"
                    : kind == YuNet ? "yunet"
                                    : "yolov8-obb",
                    value);
            if (kind == Pose || kind == DetectObb)
                takeSigmoid();
            const Value skeleton = take("skeleton", "");
            if (kind == Pose && !containsAny(skeleton.text, {"coco17"}) && !skeleton.text.empty())
                set("skeleton", locate(skeleton.asText()), skeleton);
        }
    }

    void takeBoxRules()
    {
        copyPercentage("iou", "nms", "45");
        choose("suppression", "nmsperclass", "false", "any-class", "per-class");
        copy("max-detections", "maxnbox");

        /* Thresholds for each class can be honoured only if they are all one. */
        const Value each = take("perclassthresh", "");
        const std::vector<std::string> listed = words(each.asText());
        if (std::set(listed.begin(), listed.end()).size() == 1) {
            used_.insert("cthresh");
            const Value first{.text = listed[0], .origin = each.origin};
            set("threshold", fmt::format("{}", first.asNumber(0, 100) / 100), each);
            return;
        }
        used_.erase("perclassthresh");
        copyPercentage("threshold", "cthresh", "20");
    }

    void takeSigmoid() { choose("activation", "sigmoid", "true", "none", "sigmoid"); }

    void takeDetectType()
    {
        const Value value = take("detecttype", "YOLO");
        const std::vector<std::string> types = {
            "ssd",        "fasterrcnn",  "tpussd",    "yolo",      "yolov10",
            "yolov10pp",  "rawyolo",     "yolox",     "yolov8",    "yolov8t",
            "yolojevois", "yolojevoist", "yolov8seg", "yolov8segt"};
        const std::string &type = types[value.asChoice(types)];
        if (type == "ssd" || type == "fasterrcnn") {
            set("decoder", "detection-output", value);
            set("box-units", type == "ssd" ? "normalized" : "pixels", value);
        } else if (type == "tpussd" || type == "yolov10pp") {
            set("decoder", type == "tpussd" ? "ssd" : "end-to-end", value);
        } else if (type == "yolo") {
            set("columns", "box, objectness, classes", value);
            set("score-powers", "0,1", value);
            copyPercentage("objectness-threshold", "dthresh", "15");
        } else if (type == "yolov10") {
            set("columns", "box, classes", value);
            set("box-format", "xyxy", value);
        } else if (type == "yolox") {
            set("decoder", "yolox", value);
            set("activation", "none", value);
        } else if (type == "rawyolo") {
            takeAnchors(value);
        } else {
            set("decoder", containsAny(type, {"seg"}) ? "yolov8-seg" : "yolov8", value);
            takeSigmoid();
        }
    }

    void takeAnchors(const Value &type)
    {
        const Value spread = take("scalexy", "0");
        const bool scaled = spread.asNumber(0, 16) > 0;
        set("decoder", scaled ? "yolov5" : "yolov3", type);
        set("scale-xy", scaled ? spread.text : "1", spread);
        takeSigmoid();
        copyPercentage("objectness-threshold", "dthresh", "15");
        copy("anchors", "anchors");

        /* Each group is written as if the strides were 8, 16, 32 and so on. */
        const Value anchors = take("anchors", "");
        std::vector<int> strides;
        for (size_t group = 0; group < std::min<size_t>(words(anchors.text, ";").size(), 8);
             group++)
            strides.push_back(8 << group);
        set("anchor-strides", textOf(strides), anchors);
    }

    void takeLabels()
    {
        const Value classes = take("classes", "");
        /* JeVois does not count the labels, and an offset says that we need not either. */
        const std::string type = toLower(entry_.textOr("detecttype", "YOLO"));
        const Value offset = take("classoffset", "0");
        const bool ignoresOffset =
            entry_.textOr("postproc", "") == "Detect" && (type == "yolo" || type == "yolov10");
        if (classes.asText().empty())
            return;
        set("label-offset", ignoresOffset ? "0" : offset.asText(), offset);

        const bool listed = classes.text.find(',') != std::string::npos ||
                            classes.text.find_first_of("./") == std::string::npos;
        try {
            description_.postprocess.labels = {
                std::make_shared<const Labels>(listed ? labelsListedIn(classes)
                                                      : readJevoisLabels(locate(classes.text))),
                classes.origin};
        } catch (const Error &error) {
            throw Error(error.kind(), "{}: {}", classes.origin, error.what());
        }
    }

    const JevoisEntry &entry_;
    Description description_;
    std::set<std::string> used_;
};

} // namespace

ModelSource sourceOf(const JevoisEntry &entry)
{
    return Translator(entry).translate();
}

} // namespace nnpipe

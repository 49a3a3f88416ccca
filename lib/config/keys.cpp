#include "config/keys.h"

#include <array>
#include <cmath>

#include "base/error.h"
#include "base/url.h"
#include "config/head_values.h"
#include "config/key_makers.h"
#include "config/labels/labels.h"
#include "config/section_builder.h"
#include "config/stream_keys.h"
#include "config/tensor_specs.h"

namespace nnpipe {

namespace {

using Type = Key::Type;
using key::aliased, key::choice, key::live, key::numbers, key::ranged, key::text, key::topLevel,
    key::unsetAs;

PerChannel readFactors(const Value &value)
{
    const PerChannel factors = value.asPerChannel();
    for (const float factor : factors) {
        if (!std::isnormal(factor))
            value.refuse("one number or three, none of them zero.");
    }
    return factors;
}

PerChannel readDivisors(const Value &value)
{
    PerChannel factors = readFactors(value);
    for (float &factor : factors)
        factor = 1 / factor;
    return factors;
}

PerChannel readColor(const Value &value)
{
    const std::vector<float> levels = value.asNumbers(0, 255, 3);
    return {levels[0], levels[1], levels[2]};
}

std::string readName(const Value &value)
{
    return canonicalSpelling(value.asText());
}

/* A library's path starts from the file that names it. */
std::string readDelegate(const Value &value)
{
    const std::string &text = value.asText();
    const Path beside = resolvePath(text, value.base);
    if (text.find('/') != std::string::npos || (containsAny(text, {".so"}) && isFile(beside)))
        return std::filesystem::absolute(beside);
    const std::string lower = toLower(text);
    return lower == "none" || lower == "xnnpack" ? lower : text;
}

Options readOptions(const Value &value)
{
    Options options = value.asOptions();
    for (auto &[key, text] : options) {
        if (isPathOption(key) && !text.empty())
            text = std::filesystem::absolute(resolvePath(text, value.base));
    }
    return options;
}

std::shared_ptr<const Labels> readLabelValue(const Value &value)
{
    return std::make_shared<const Labels>(labelsFrom(value));
}

void addPreprocessKeys(std::vector<Key> &keys)
{
    using S = PreprocessSettings;
    const SectionBuilder<S> section{keys, Section::Preprocess, &Description::preprocess};
    section.add(&S::size, text("size", "Width x height of the model's input, such as 640x480; "
                                       "needed only if that size is dynamic"));
    section.add(&S::resize, choice("resize", {"stretch", "letterbox", "crop"},
                                   "How the frame is fitted to the model's input"));
    section.add(&S::align,
                choice("align", {"top-left", "center"}, "Where a letterboxed image lies"));
    section.add(&S::pad, ranged("pad", Type::Integer, 0, 255,
                                "Pixel value around a letterboxed image, before mean and scale"));
    section.add(
        &S::padColor,
        text("pad-color", "Red, green and blue around a letterboxed image, in place of pad"),
        readColor);
    section.add(&S::resizeTo,
                text("resize-to", "Fit the frame to this larger size, and cut the model's input "
                                  "from its middle, such as 256x256 for 224x224"));
    section.add(&S::color,
                choice("color", {"rgb", "bgr", "gray"}, "Channels of the model's input"));
    section.add(&S::layout,
                choice("layout", {"nchw", "nhwc"}, "Order of the input tensor's dimensions"));
    section.add(&S::mean, text("mean", "Subtracted from pixels of 0 to 255: one number, or three "
                                       "in the tensor's channel order"));
    section.add(&S::scale,
                text("scale", "Multiplies after the mean is subtracted: one number or three"),
                readFactors);
    section.add(&S::scale,
                text("std", "Divides after the mean is subtracted, in place of scale: one number "
                            "or three"),
                readDivisors);

    /* One setting has two keys. It is shown as std, whose numbers are usually rounder. */
    keys[keys.size() - 2].format = [](const Description &, const Key &) {
        return Setting<std::string>();
    };
    keys.back().format = [](const Description &from, const Key &) -> Setting<std::string> {
        const Setting<PerChannel> &scale = from.preprocess.scale;
        if (!scale)
            return {};
        return {textOf(PerChannel{1 / scale->at(0), 1 / scale->at(1), 1 / scale->at(2)}),
                scale.origin()};
    };
    addCoverageKeys(section);
    addSavingKeys(section);
}

void addRuntimeKeys(const SectionBuilder<InferenceSettings> &section)
{
    using S = InferenceSettings;
    constexpr double kDay = 86400;
    section.add(&S::backend,
                text("backend", "The runtime, such as onnxruntime, tflite, openvino or opencv; if "
                                "not set, the first that loads the model"),
                readName);
    section.add(&S::delegate,
                text("delegate", "What the runtime hands the graph to: none, a name such as cuda, "
                                 "tidl or vx, a device, or a library's path"),
                readDelegate);
    section.add(&S::options, {"options", "Options for the backend and its delegate", Type::Map},
                readOptions);
    section.add(&S::threads, ranged("threads", Type::Integer, 1, 256,
                                    "Threads for one inference; if not set, chosen by backend "
                                    "and cores"));
    section.add(&S::isolation, unsetAs(0, choice("isolation", {"process", "none"},
                                                 "Whether the runtime has a process of its own, "
                                                 "which it cannot crash the application from")));
    section.add(&S::fallback,
                {"fallback", "Run on the CPU, with a warning, if the delegate fails", Type::Flag});
    section.add(
        &S::minOffload,
        unsetAs(0, ranged("min-offload", Type::Number, 0, 1,
                          "Smallest fraction of the graph's nodes that the delegate must take")));
    section.add(&S::loadTimeout, ranged("load-timeout", Type::Number, 0.01, kDay,
                                        "Seconds after which loading counts as hung; if not set, "
                                        "300, or 30 with the processor idle. For a URL, how long "
                                        "to wait for the server to come up"));
    section.add(&S::runTimeout,
                ranged("run-timeout", Type::Number, 0.01, kDay,
                       "Seconds after which an inference counts as hung; if not "
                       "set, ten times the last one, and at least 5; for a URL, 5"));
    section.add(&S::outageTimeout,
                unsetAs(kDefaultOutageTimeout,
                        ranged("outage-timeout", Type::Number, 0, kDay,
                               "Seconds for which a frame from a file is tried again, while its "
                               "worker or server is lost")));
    section.add(&S::maxRestarts, unsetAs(kDefaultMaxRestarts,
                                         ranged("max-restarts", Type::Integer, 0, 1000000,
                                                "How often a failed worker is replaced; 100 good "
                                                "inferences in a row start the count again")));
}

void addInferenceKeys(std::vector<Key> &keys)
{
    Key model = topLevel(
        text("model",
             "A model file, a description, a folder with a model.yaml, "
             "a JeVois entry as zoo.yml#name, a name from 'nnpipe models', or "
             "a URL on an inference server; while playing, a new one is loaded in the background"));
    model.section = Section::Inference;
    model.live = true;
    model.parse = [](Description &description, const Key &, const Value &value) {
        description.model = {{value.asText(), value.base}, value.origin};
    };
    model.inherit = [](Description &to, const Description &from) { to.model.inherit(from.model); };
    model.format = [](const Description &from, const Key &) {
        return from.model ? Setting(withoutSecrets(from.model->text), from.model.origin())
                          : Setting<std::string>();
    };
    keys.push_back(std::move(model));

    using S = InferenceSettings;
    const SectionBuilder<S> section{keys, Section::Inference, &Description::inference};
    addRuntimeKeys(section);
    addSchedulingKeys(section);
    section.add(&S::inputTensors,
                aliased("intensors",
                        text("input-tensors",
                             "Shape and quantisation of the image input where the file lacks them, "
                             "such as NCHW:8S:1x3x416x416:DFP:7")),
                readTensorSpecs);
    section.add(
        &S::outputTensors,
        aliased("outtensors", text("output-tensors", "Shape and quantisation of each output, with "
                                                     "commas, such as 8U:1x1001:AA:0.0039:0")),
        readTensorSpecs);
    section.add(
        &S::extraInputs,
        aliased("extraintensors",
                text("extra-inputs",
                     "Values for the inputs beside the image, such as 64S:1x2:width height")),
        readExtraInputs);
    section.add(
        &S::outputTransform,
        aliased("outtransform",
                text("output-transform",
                     "Steps that rearrange the outputs, such as split(*,1,80,64); order(1,0)")),
        readOutputSteps);
}

void addDecodingKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::task, topLevel(choice("task",
                                          {"detection", "classification", "segmentation", "pose",
                                           "instance-segmentation", "oriented-detection",
                                           "landmarks", "depth", "embedding", "raw"},
                                          "What kind of result the model gives")));
    section.add(&S::labels,
                topLevel(text("labels", "Class names: a built-in set (coco80, coco90, coco91, "
                                        "voc21), a file, or a list with commas")),
                readLabelValue);
    section.add(&S::decoder,
                text("decoder",
                     "The model's family, such as yolov8, yolox, ssd or classification; if "
                     "not set, recognised from the model"),
                readName);
    section.add(&S::threshold,
                live(ranged("threshold", Type::Number, 0, 1,
                            "Lowest score to report; if not set, the family's, and 0 for "
                            "classifiers")));
    section.add(&S::iou, live(ranged("iou", Type::Number, 0, 1,
                                     "Overlap above which the weaker of two boxes of one class "
                                     "is dropped; if not set, 0.45, or 0.3 for faces")));
    section.add(&S::maxDetections,
                live(ranged("max-detections", Type::Integer, 1, 100000,
                            "The most detections to report and draw for a frame; all if not set")));
    section.add(&S::topK, live(ranged("top-k", Type::Integer, 1, 100000,
                                      "The most classes that a classifier reports; 5 if not set")));
    section.add(&S::classes,
                live(text("classes",
                          "Count, report and draw only these classes: labels or ids, with commas")),
                readClassFilter);
    section.add(&S::activation, choice("activation", {"none", "sigmoid", "softmax"},
                                       "What turns the model's numbers into scores"));
    section.add(&S::background,
                text("background", "The class that is never reported: an id, first, last or none"),
                readBackground);
    section.keys.back().format = [](const Description &from, const Key &) -> Setting<std::string> {
        const Setting<int> &id = from.postprocess.background;
        if (!id)
            return {};
        return {*id >= 0 ? textOf(*id) : *id == kNoBackground ? "none" : "last", id.origin()};
    };
    section.add(&S::labelOffset,
                ranged("label-offset", Type::Text, -65536, 65536,
                       "Added to a class id to find its label, whatever the number of labels"));
    section.add(&S::keypoints, text("keypoints", "Keypoints x values for each, such as 17x3"),
                readKeypointShape);
    section.add(&S::skeleton,
                text("skeleton", "Lines between keypoints: body, hand, none, or pairs such as "
                                 "0-1,1-2"),
                readSkeleton);
}

void addHeadKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::columns,
                text("columns", "What a detector's outputs hold, such as 'box, objectness, "
                                "classes', with semicolons between outputs"),
                readColumns);
    section.add(&S::boxCoding, choice("box-coding",
                                      {"direct", "grid", "offsets", "ssd", "darknet", "yolov5",
                                       "distances", "tanh"},
                                      "What the numbers for a box are relative to"));
    section.add(&S::boxFormat, choice("box-format", {"xyxy", "yxyx", "xywh", "cxcywh", "cycxhw"},
                                      "Order and meaning of a box's four numbers"));
    section.add(&S::boxUnits,
                choice("box-units", {"pixels", "normalized"},
                       "Whether boxes are in pixels of the model's input or run from 0 to 1"));
    section.add(&S::strides, ranged("strides", Type::Text, 1, 1024,
                                    "Input pixels per cell for each of a detector's grids, such "
                                    "as 8,16,32"));
    section.add(&S::anchorsPerCell, ranged("anchors-per-cell", Type::Text, 1, 64,
                                           "Rows for each cell: one number, or one for each "
                                           "stride"));
    section.add(&S::anchors,
                text("anchors", "Widths and heights in pixels, finest grid first, or a file with "
                                "cx,cy,w,h for each row"),
                readAnchors);
    section.add(&S::anchorStrides,
                ranged("anchor-strides", Type::Text, 1, 1024,
                       "The strides that the anchors are written for; 1 if they are in cells"));
    section.add(&S::anchorScales,
                numbers("anchor-scales", 2, 0.001, 10,
                        "Smallest and largest of an SSD's generated anchors, such as 0.2,0.95"));
    section.add(&S::variances, numbers("variances", 4, 1e-6, 1e3,
                                       "Factors for an SSD's x, y, width and height, such as "
                                       "0.1,0.1,0.2,0.2"));
    section.add(&S::scaleXy, numbers("scale-xy", 0, 0.1, 16,
                                     "How far a YOLO cell reaches: one number, or one for each "
                                     "stride"));
    section.add(&S::gridOffset, ranged("grid-offset", Type::Number, 0, 1,
                                       "Where in its cell distances are measured from"));
    section.add(&S::keypointScale, ranged("keypoint-scale", Type::Number, 0.001, 1000,
                                          "Multiplies the keypoints' offsets from their cell"));
    section.add(&S::scorePowers, numbers("score-powers", 2, 0, 10,
                                         "Powers of objectness and of the class's score in the "
                                         "product that is reported"));
    section.add(&S::objectnessThreshold,
                ranged("objectness-threshold", Type::Number, 0, 1, "Lowest objectness to report"));
    section.add(&S::suppression, choice("suppression", {"per-class", "any-class", "none"},
                                        "Which overlapping boxes drop each other"));
}

void addOutputKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::draw, live(choice("draw", {"false", "true"},
                                      "Draw the results on the frame; auto draws if this is the "
                                      "last nnpostproc")));
    section.add(&S::opacity, live(unsetAs(kDefaultOpacity, ranged("opacity", Type::Number, 0, 1,
                                                                  "Opacity of masks"))));
    section.add(
        &S::textSize,
        live(ranged("text-size", Type::Integer, 0, 256,
                    "Height of text in pixels, or 0 for none; if not set, by the frame's size")));
    section.add(
        &S::keepTensors,
        live({"keep-tensors",
              "Leave the model's outputs on each frame, for the application to read", Type::Flag}));
}

} // namespace

const char *nameOf(Section section)
{
    static constexpr std::array kNames = {"preprocess", "inference", "postprocess"};
    return kNames.at(static_cast<size_t>(section));
}

Value Key::valueIn(const YamlFile &file, const YamlFile::Entry &entry) const
{
    if (!flatten || entry.node.IsNull() || entry.node.IsScalar())
        return file.valueOf(entry);
    return {.text = flatten(file, entry), .origin = fmt::format("{}: {}", entry.place, entry.name)};
}

void Key::assign(Description &description, const Value &value) const
{
    if (value.kind != Value::Kind::Text ||
        (!value.text.empty() && canonicalSpelling(value.text) != "auto"))
        parse(description, *this, value);
    /* Whoever writes this key relies on it, and an unset variable in a template leaves it empty. */
    else if (needsValue)
        throw Error(
            ErrorKind::Settings,
            "{}: {} would hide nothing. Name the classes to hide, or write 'all' or 'none'.",
            value.origin, value.text.empty() ? "an empty value" : "'auto'");
}

const std::vector<Key> &allKeys()
{
    static const std::vector<Key> kKeys = [] {
        std::vector<Key> keys;
        addPreprocessKeys(keys);
        addInferenceKeys(keys);
        const SectionBuilder<PostprocessSettings> postprocess{keys, Section::Postprocess,
                                                              &Description::postprocess};
        addDecodingKeys(postprocess);
        addHeadKeys(postprocess);
        addTrackingKeys(postprocess);
        addAnalyticsKeys(postprocess);
        addOutputKeys(postprocess);
        addPublishingKeys(postprocess);
        return keys;
    }();
    return kKeys;
}

const Key *findKey(std::string_view name)
{
    const std::string spelling = canonicalSpelling(name);
    for (const Key &key : allKeys()) {
        if (key.name == spelling || (key.alias && key.alias == spelling))
            return &key;
    }
    return nullptr;
}

Description layered(Description stronger, const Description &weaker)
{
    /* The two say the same thing in different ways. */
    const bool plainPad = stronger.preprocess.pad && !stronger.preprocess.padColor;
    for (const Key &key : allKeys())
        key.inherit(stronger, weaker);
    if (plainPad)
        stronger.preprocess.padColor = {};
    return stronger;
}

} // namespace nnpipe

/* The keys of nninfer. */

#include "base/url.h"
#include "config/keys/key_makers.h"
#include "config/keys/sections.h"
#include "config/tensor_specs.h"

namespace nnpipe {

namespace {

using Type = Key::Type;
using key::aliased, key::choice, key::ranged, key::text, key::topLevel, key::unsetAs;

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

void addRuntimeKeys(const SectionBuilder<InferenceSettings> &section)
{
    using S = InferenceSettings;
    constexpr double kDay = 86400;
    section.add(&S::backend,
                text("backend", "The runtime, such as onnxruntime, tflite, ncnn or hailo; if "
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

void addSchedulingKeys(const SectionBuilder<InferenceSettings> &section)
{
    using S = InferenceSettings;
    section.add(&S::mode, choice("mode", {"every-frame", "live"},
                                 "Whether video waits for the model, or the model skips frames; "
                                 "auto is live for a live source"));
    section.add(
        &S::maxLatency,
        unsetAs(
            kDefaultMaxLatency,
            ranged("max-latency", Type::Integer, 0, kMinute,
                   "In live mode, the most milliseconds that a frame waits for its own result")));
    section.add(&S::maxBatch,
                ranged("max-batch", Type::Integer, 1, 64,
                       "The most images in one run of a model with a dynamic batch; if "
                       "not set, 8, or 1 where the runtime would compile again"));
    section.add(&S::instances,
                ranged("instances", Type::Integer, 1, 15,
                       "Copies of the model that run at once on different frames; if not set, a "
                       "model on the CPU gets more while it is behind and cores are free"));
    section.add(&S::maxRate, ranged("max-rate", Type::Number, 0.001, 10000,
                                    "The most frames a second that this stream gives the model; "
                                    "the others carry the latest results"));
}

} // namespace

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

} // namespace nnpipe

#include "config/importers/embedded_metadata.h"

#include "base/error.h"
#include "base/text.h"
#include "config/importers/export_folder.h"
#include "config/importers/importers.h"
#include "config/importers/modelinfo.h"
#include "config/keys.h"
#include "config/labels/labels.h"
#include "config/setting_text.h"
#include "core/user_code.h"

namespace nnpipe {

namespace {

void takeTfliteEntry(const std::string &key, const Value &value, Embedded &embedded)
{
    constexpr std::string_view kPrefix = "tflite.";
    const Key *setting = key.starts_with(kPrefix) ? findKey(key.substr(kPrefix.size())) : nullptr;
    /* An ONNX file's metadata may have any key, and must not name an output or a library. */
    if (!setting || setting->userOnly || setting->section == Section::Inference ||
        key == "tflite.labels" || (setting == findKey("decoder") && namesCodeFile(value.text)))
        return;
    setting->assign(embedded.description, value);

    if (key == "tflite.anchors") {
        PostprocessSettings &settings = embedded.description.postprocess;
        settings.anchors = {{settings.anchors->numbers, "(in the model)"}, value.origin};
        settings.background = {kNoBackground, value.origin};
    }
}

void takeAttachedLabels(const Path &file, const Graph &graph, Embedded &embedded)
{
    const auto named = graph.metadata.find("tflite.labels");
    for (const auto &[name, text] : graph.attachments) {
        const bool wanted =
            named == graph.metadata.end() ? containsAny(name, {"label"}) : name == named->second;
        if (!wanted || isUltralyticsNote(text))
            continue;
        const std::string source = fmt::format("{} in {}", name, file.string());
        embedded.setLabels(labelsInText(cleanText(text, source, "label file"), source),
                           originInMetadata(file, name));
        return;
    }
}

void readOwnMetadata(const Path &file, const Graph &graph, Embedded &embedded)
{
    for (const auto &entry : graph.metadata) {
        const Value value{.text = entry.second, .origin = originInMetadata(file, entry.first)};
        embedded.attempt([&] { takeTfliteEntry(entry.first, value, embedded); });
    }
    for (const auto import : {importUltralytics, importRfDetr, importCustomVision, importPaddleOcr})
        embedded.attempt([&] { import(file, graph, embedded); });
    embedded.attempt([&] { takeAttachedLabels(file, graph, embedded); });
}

} // namespace

void Embedded::set(const char *key, const std::string &text, const std::string &origin)
{
    Description one;
    findKey(key)->assign(one, {.text = text, .origin = origin});
    findKey(key)->inherit(description, one);
}

void Embedded::setLabels(Labels labels, const std::string &origin)
{
    labels.embedded = true;
    description.postprocess.labels.inherit(
        {std::make_shared<const Labels>(std::move(labels)), origin});
}

void Embedded::setNormalization(PerChannel mean, PerChannel deviation, double rescale,
                                const std::string &origin)
{
    if (hasNormalization())
        return;
    for (PerChannel *values : {&mean, &deviation}) {
        for (float &value : *values)
            value = static_cast<float>(value / rescale);
    }
    set("std", textOf(deviation), origin);
    set("mean", textOf(mean), origin);
}

bool Embedded::hasNormalization() const
{
    const PreprocessSettings &input = description.preprocess;
    return input.mean || input.scale || input.normalize;
}

void Embedded::attempt(const std::function<void()> &read)
{
    try {
        read();
    } catch (const Error &error) {
        warnings.push_back(fmt::format("{} It is ignored.", error.what()));
    }
}

std::string originInMetadata(const Path &file, const std::string &key)
{
    return fmt::format("{}: metadata '{}'", file.string(), key);
}

Embedded readEmbedded(const Path &file, const std::optional<Graph> &graph)
{
    Embedded embedded;
    if (graph) {
        embedded.hints = hintsOf(*graph);
        readOwnMetadata(file, *graph, embedded);
    }
    applyModelInfo(file, embedded);
    const Graph unknown;
    readExportFolder(file, graph ? *graph : unknown, embedded);
    if (graph) {
        /* Ultralytics' folder says more than its rt_info, in which names have lost their spaces. */
        embedded.attempt([&] { importOpenVino(file, *graph, embedded); });
        inferFromGraph(file, *graph, embedded);
    }
    return embedded;
}

} // namespace nnpipe

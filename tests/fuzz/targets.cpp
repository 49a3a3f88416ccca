#include "targets.h"

#include <algorithm>
#include <fstream>

#include "app/api/input_edit.h"
#include "app/config/config_file.h"
#include "app/plan/plan.h"
#include "backends/common/adapter.h"
#include "backends/common/depthwise_scales.h"
#include "backends/hailo/detections.h"
#include "backends/hailo/hef_file.h"
#include "backends/rknn/model_file.h"
#include "config/importers/embedded_metadata.h"
#include "config/importers/jevois_entry.h"
#include "config/labels/labels.h"
#include "config/tensor_specs.h"
#include "integrity/container_scan.h"
#include "integrity/movie_duration.h"
#include "integrity/picture_scan.h"
#include "integrity/sei_scan.h"
#include "runtime/model_format.h"
#include "user_code/reply_reader.h"
#include "zones/zone_counter.h"

namespace nnpipe::fuzz {

namespace {

/* The readers take files, which go into a folder below the working one. */
Path written(const Path &name, const std::string &bytes)
{
    Path path = "fuzzed" / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
}

template <typename Function>
void mayRefuse(Function &&function)
{
    try {
        function();
    } catch (const Error &error) {
        if (*error.what() == '\0')
            std::abort();
    }
}

void show(const Description &settings)
{
    for (const Key &key : allKeys())
        key.show(settings);
}

} // namespace

void description(const std::string &bytes)
{
    written("net.onnx", "weights");
    show(findModel({written("net.yaml", bytes)}, {}).description);
}

void bundle(const std::string &bytes)
{
    const size_t cut = std::min(bytes.find('\0'), bytes.size());
    written("model/net.onnx", "weights");
    std::filesystem::remove(written("dataset.yaml", {}));
    if (cut < bytes.size())
        written("dataset.yaml", bytes.substr(cut + 1));
    show(findModel({written("param.yaml", bytes.substr(0, cut)).parent_path()}, {}).description);
}

void jevois(const std::string &bytes)
{
    for (const JevoisEntry &entry : readJevoisZoo(written("zoo.yml", bytes)).entries)
        mayRefuse([&] { show(sourceOf(entry).description); });
}

void config(const std::string &bytes)
{
    const Path path = written("app.yaml", bytes);
    app::Diagnostics diagnostics(path);
    const app::AppConfig read = app::readAppConfig({path}, diagnostics);
    if (diagnostics.errors() > 0)
        return;

    std::vector<app::ModelTraits> traits;
    traits.reserve(read.models.size());
    for (const app::ModelConfig &model : read.models)
        traits.push_back({model.name, true, model.describe(true)});
    const bool ti = bytes.size() % 2 == 0;
    const app::HostCapabilities host = {
        [&](const std::string &factory) { return ti || !factory.starts_with("tiovx"); },
        [](const std::string &, const std::string &) { return true; },
        [&](const std::string &) {
            return app::FragmentTraits{ti, ti, !ti};
        },
        "tidss", ti ? "" : "ximagesink"};
    std::vector<std::string> variables;
    app::launchLine(app::makePlan(read, traits, host), variables);
}

void edit(const std::string &bytes)
{
    const Path path =
        written("app.yaml", "inputs: {a: {source: a.mp4, lines: {b: [[0, 0], [9, 9]]}}}\n"
                            "models: {m: net.onnx}\n");
    app::Diagnostics diagnostics(path);
    const app::AppConfig running = app::readAppConfig({path}, diagnostics);
    const bool adds = bytes.size() % 2 == 0;
    try {
        const app::WriteRequest request = {adds ? app::WriteRequest::Kind::Put
                                                : app::WriteRequest::Kind::Patch,
                                           adds ? "b" : "a", app::readRequestBody(bytes)};
        app::readAppConfig({path, {}, {}, {{request.input, app::changeFor(request, running, {})}}},
                           diagnostics);
    } catch (const app::Refusal &refusal) {
        throw Error(ErrorKind::Settings, "{}", refusal.what());
    }
}

void counts(const std::string &bytes)
{
    ZoneCounter counter([](const std::string &) {});
    counter.restore(parseCounts(bytes, "counts.json"));

    PostprocessSettings settings;
    const ZoneSpec zone = {"a", {{0, 0}, {90, 0}, {90, 90}, {0, 90}}};
    settings.zones = {std::make_shared<const ZoneSpecs>(std::vector{zone}), "zones"};
    Detection cat = {{"net", 0, "cat"}, 1, {10, 10, 30, 30}};
    cat.objectId = cat.trackId = 1;
    for (int second = 0; second < 5; second++) {
        FrameResults results({160, 120}, {std::vector{cat}});
        counter.update(settings, {results.frame, std::chrono::seconds(second)}, results);
    }
    parseCounts(formatCounts(counter.save()), "counts.json");
}

void container(const std::string &bytes)
{
    const std::span all(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
    ContainerScan whole;
    whole.feed(0, all);
    ContainerScan piecemeal;
    for (size_t i = 0; i < all.size(); i++)
        piecemeal.feed(i, all.subspan(i, 1));
    if (whole.stateOf(all.size()) != piecemeal.stateOf(all.size()))
        throw std::logic_error("The verdict depends on how the bytes arrive.");
    if (const std::optional<MovieDuration> duration = MovieDuration::ofTrimmedMovie(all)) {
        std::vector<uint8_t> copy(all.begin(), all.end());
        duration->lengthen(copy);
    }
}

void exif(const std::string &bytes)
{
    const std::span all(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
    findTiffOrientation(all);
    holdsSeveralPictures(all);
    PictureScan scan;
    for (size_t at = 0; at < all.size(); at += 16)
        scan.feed(all.subspan(at, std::min<size_t>(16, all.size() - at)));
    if (const int value = findExifOrientation(all).value; value < 0 || value > 8)
        throw std::logic_error("The orientation is out of range.");
}

void sei(const std::string &bytes)
{
    const std::span all(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
    for (const bool hevc : {false, true}) {
        for (const NalFormat format : {NalFormat{hevc}, {hevc, 4}, NalFormat::ofRecord(hevc, all)})
            findSeiOrientation(all, format);
    }
}

void exporter(const std::string &bytes)
{
    Graph graph;
    graph.inputs = {{"pixel_values"}};
    graph.outputs = {{"logits", DataType::Float32, {1, 300, 6}}};
    for (const Path name :
         {"config.json", "preprocessor_config.json", "metadata.yaml", "metadata_properties.json",
          "cvexport.manifest", "model.onnx.rfdetr.json"}) {
        written(name.stem() / name, bytes);
        mayRefuse([&] {
            show(readEmbedded(written(name.stem() / "model.onnx", "weights"), graph).description);
        });
    }
}

void labels(const std::string &bytes)
{
    for (const char *name : {"labels.txt", "labels.yaml", "labels.json", "labels.csv"})
        mayRefuse([&] { readLabelFile(written(name, bytes)); });
    readJevoisLabels(written("labels.txt", bytes));
}

void reply(const std::string &bytes)
{
    const user_code::Message message = {user_code::Json::parse(bytes, nullptr, false), bytes};
    FrameResults results({320, 240});
    const Detection known = {.box = {1, 2, 30, 40}};
    try {
        user_code::applyScriptReply(message, {&known}, results);
        user_code::readDecoded(message);
    } catch (const std::logic_error &error) {
        throw Error(ErrorKind::Runtime, "{}", error.what());
    }
}

void tensors(const std::string &bytes)
{
    const Value value{.text = bytes, .origin = "tensors"};
    mayRefuse([&] { readTensorSpecs(value); });
    mayRefuse([&] { readExtraInputs(value); });
    readOutputSteps(value);
}

void metadata(const std::string &bytes)
{
    const Path path = written("net.bin", bytes);
    show(readEmbedded(path, readGraph(path)).description);
}

void modelinfo(const std::string &bytes)
{
    written("net.modelinfo", bytes);
    show(readEmbedded(written("net.onnx", "weights"), std::nullopt).description);
}

void scales(const std::string &bytes)
{
    try {
        backend::withDepthwiseScales(bytes);
    } catch (const backend::Failure &failure) {
        throw Error(ErrorKind::Model, "{}", failure.what());
    }
}

void manifest(const std::string &bytes)
{
    const Path model = written("net.model", "weights");
    backendsFor(model, {}, {parseManifest(bytes, "fuzzed.manifest")});
}

void npu(const std::string &bytes)
{
    const std::span data(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
    std::istringstream file(bytes);
    try {
        if (bytes.starts_with("RKNN"))
            backend::rknn::ModelFile::read(file);
        else if (bytes.starts_with("\1HEF"))
            backend::hailo::HefHeader::read(bytes);
        else if (bytes.size() % 4 == 0)
            backend::hailo::detectionsByClass(data, 2);
        else
            backend::hailo::detectionsByScore(data);
    } catch (const backend::Failure &failure) {
        throw Error(ErrorKind::Model, "{}", failure.what());
    }
}

void run(void (*target)(const std::string &), const std::string &bytes)
{
    mayRefuse([&] { target(bytes); });
}

} // namespace nnpipe::fuzz

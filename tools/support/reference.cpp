#include "tools/support/reference.h"

#include <algorithm>

#include "app/config/paths.h"
#include "app/runtime/any_picture.h"
#include "base/text.h"
#include "base/url.h"
#include "config/keys.h"
#include "eval/npy_file.h"
#include "gst/elements.h"
#include "model/output_steps.h"
#include "publish/json.h"
#include "tools/support/command.h"

namespace nnpipe {

namespace {

Path knownAnswerOf(const OfflineRunner &runner)
{
    if (isUrl(runner.model().file().native()))
        return runner.model().name() + ".known";
    return Path(runner.model().file()).replace_extension(".known");
}

Category categoryIn(const Json &entry)
{
    return {"", entry.at("class_id"), entry.value("label", "")};
}

Detection detectionIn(const Json &entry)
{
    const Json &box = entry.at("box");
    Detection detection{
        categoryIn(entry), entry.at("score"), {box.at(0), box.at(1), box.at(2), box.at(3)}};
    for (const Json &point : entry.value("keypoints", Json::array()))
        detection.keypoints.push_back({{point.at(0), point.at(1)}});
    return detection;
}

/* Nothing if it holds only results that are compared as outputs, such as an embedding. */
std::optional<FrameResults> readResults(const Path &path)
{
    const Json json = readJson(path, "results file");
    FrameResults results;
    try {
        const auto take = [&](const char *name, auto &list, auto &&read) {
            if (json.contains(name))
                std::transform(json[name].begin(), json[name].end(),
                               std::back_inserter(listOf(list)), read);
        };
        take("detections", results.detections, detectionIn);
        take("classifications", results.classifications, [](const Json &entry) {
            return Classification{categoryIn(entry), entry.at("score")};
        });
        take("segments", results.segments, [](const Json &entry) {
            return Segment{categoryIn(entry), entry.at("share")};
        });
        if (results.detections)
            sortByScore(*results.detections);
        if (results.detections || results.classifications || results.segments)
            return results;
        json.at("schema").get<int>();
        return std::nullopt;
    } catch (const Json::exception &error) {
        throw Error(
            ErrorKind::Settings,
            R"({}: these are not results ({}). Write them as nnpostproc does, like {{"detections": )"
            R"([{{"class_id": 0, "score": 0.9, "box": [x1, y1, x2, y2]}}]}}.)",
            path.string(), error.what());
    }
}

/* Fills in the files that the options leave unnamed. */
void takeFolder(const Path &folder, VerifyOptions &files)
{
    const bool takesOutputs = files.outputs.empty();
    for (const Path &file : listFolder(folder)) {
        const std::string name = toLower(file.filename().string());
        if (app::namesJpegOrPng(file) && files.image.empty())
            files.image = file;
        else if (name.starts_with("input") && name.ends_with(".npy") && files.input.empty())
            files.input = file;
        else if (name.starts_with("output") && name.ends_with(".npy") && takesOutputs)
            files.outputs.push_back(file);
        else if (name.starts_with("results.json") && files.results.empty())
            files.results = file;
    }
}

Reference runOther(const VerifyOptions &options, const OfflineRunner &ours)
{
    if (options.image.empty())
        throw Error(ErrorKind::Settings,
                    "Comparing with another model or backend needs a picture. Add --image.");
    Description given = describeGiven(options.against.empty() ? options.model : options.against,
                                      options.againstSettings);
    findKey("backend")->assign(given, {.text = options.backend, .origin = "--backend"});
    if (options.against.empty())
        given = layered(given, ours.given());
    const OfflineRunner other(Model::load(given, installation()), given);

    Reference reference{readPicture(options.image)};
    Inference inference = other.prepare(*reference.picture);
    reference.outputs = other.model().runRaw(inference.input, inference.shape);
    reference.input = inference.input;
    reference.results = other.decode(inference.run());
    reference.otherFile = other.model().file() != ours.model().file();

    /* Each file may take its own layout and type, so only the real values are compared. */
    const InputSpec &spec = other.plan().spec;
    if (reference.otherFile && spec.type != ours.plan().spec.type)
        reference.input = Tensor::of({"", DataType::Float32, inference.input.info.shape},
                                     inference.input.reals());
    if (reference.otherFile && spec.layout != ours.plan().spec.layout) {
        MemoryPool pool;
        reference.input->info.shape = inference.shape.tensorShape(3);
        reference.input = transposed(
            *reference.input, spec.layout == Layout::Nhwc ? Shape{2, 0, 1} : Shape{1, 2, 0}, pool);
    }
    return reference;
}

} // namespace

Reference findReference(const VerifyOptions &options, const OfflineRunner &runner)
{
    if (!options.against.empty() || !options.backend.empty() || !options.againstSettings.empty())
        return runOther(options, runner);

    VerifyOptions files = options;
    const auto namesNothing = [&] {
        return files.input.empty() && files.outputs.empty() && files.results.empty();
    };
    const Path folder = options.reference.empty() ? knownAnswerOf(runner) : Path(options.reference);
    if (!options.reference.empty() ||
        (namesNothing() && options.image.empty() && isDirectory(folder)))
        takeFolder(folder, files);
    if (namesNothing())
        throw Error(ErrorKind::NotFound,
                    "{}: there is no input.npy, output*.npy or results.json to compare with. Give "
                    "--input, --output "
                    "or --results from your Python, or --against another model; or store a known "
                    "answer with --save.",
                    folder.string());
    if (files.image.empty() && (files.input.empty() || files.outputs.empty()))
        throw Error(
            ErrorKind::Settings,
            "Without a picture, only outputs for a given input can be compared. Add --image.");

    Reference reference;
    if (!files.image.empty())
        reference.picture = readPicture(files.image);
    if (!files.input.empty())
        reference.input = readNpy(files.input);
    for (const std::string &file : files.outputs)
        reference.outputs.push_back(readNpy(file));
    if (!files.results.empty())
        reference.results = readResults(files.results);
    return reference;
}

Path saveKnownAnswer(const VerifyOptions &options, const OfflineRunner &runner)
{
    const Picture picture = readPicture(options.image);
    const Inference inference = runner.prepare(picture);
    const Tensors outputs = runner.model().runRaw(inference.input, inference.shape);
    FrameResults results = runner.decode(inference.run(), remark);

    Path folder = options.reference.empty() ? knownAnswerOf(runner) : Path(options.reference);
    std::error_code failed;
    if (isDirectory(folder) && !listFolder(folder).empty())
        throw Error(
            ErrorKind::Output,
            "{}: the folder holds files already. Remove it, or name another with --reference.",
            folder.string());
    std::filesystem::create_directories(folder, failed);
    writeFile(folder / "picture.png", encodePng(picture));
    writeFile(folder / "input.npy", encodeNpy(inference.input));
    for (size_t i = 0; i < outputs.size(); i++)
        writeFile(folder / fmt::format("output{}.npy", i), encodeNpy(outputs[i]));
    results.identity = {"known", 0, {}, std::chrono::system_clock::now()};
    writeFile(folder / "results.json", toJson(results) + "\n");
    return folder;
}

} // namespace nnpipe

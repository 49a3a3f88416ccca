/* nnpipe init. */

#include <unistd.h>

#include "app/runtime/any_picture.h"
#include "base/url.h"
#include "config/keys.h"
#include "config/yaml_file.h"
#include "decode/recognise/recognition.h"
#include "draw/overlay.h"
#include "eval/ranking.h"
#include "gst/elements.h"
#include "tools/subcommands.h"
#include "tools/support/command.h"
#include "tools/support/description_writer.h"
#include "tools/support/progress.h"

namespace nnpipe {

namespace {

/* A bare file starts afresh, without the description that is about to be replaced. */
ModelSource sourceFor(const Description &given)
{
    const Path path = resolvePath(given.model->text, {});
    return isFile(path) && !isYamlName(path) ? ModelSource{path.stem(), path}
                                             : findModel(*given.model, installation());
}

/* Beside the model it is found without being named. */
Path destinationFor(const InitOptions &options, const ModelSource &source)
{
    Path path = options.output;
    if (path.empty()) {
        path = isUrl(source.file.native()) ? Path(source.name + ".yaml")
                                           : Path(source.file).replace_extension(".yaml");
        if (access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) != 0)
            path = path.filename();
    }
    std::error_code failed;
    if (!isYamlName(path))
        throw Error(ErrorKind::Output,
                    "{}: a description's name must end in .yaml. Change --output.", path.string());
    if (!options.force && std::filesystem::exists(path, failed))
        throw Error(ErrorKind::Output,
                    "{}: the file exists. Name another with --output, or replace it with --force.",
                    path.string());
    return path;
}

Json rank(const OfflineRunner &runner, const std::vector<Picture> &pictures, Description &chosen)
{
    Progress progress("Trying settings", Progress::Unit::Items);
    const Ranking ranking = rankSettings(runner, pictures, [&](size_t done, size_t all) {
        progress.update(static_cast<int64_t>(done), static_cast<int64_t>(all));
    });
    progress.finish();
    chosen = ranking.chosen.changes;

    Json report = {{"convincing", ranking.convincing}, {"attempts", Json::array()}};
    for (const ScoredSettings &attempt : ranking.attempts)
        report["attempts"].push_back({{"settings", describeChanges(attempt.changes)},
                                      {"score", std::round(attempt.score * 1000) / 1000}});
    return report;
}

void annotate(const OfflineRunner &runner, const Picture &original, const Path &path, Json &report)
{
    /* Its pixels are drawn on. */
    Picture picture{original.size, original.rgb};
    const FrameResults results =
        runner.decode(runner.prepare(picture).run(),
                      [&](const std::string &text) { report["warnings"].push_back(text); });
    Canvas canvas(picture.image(), Rect::of(picture.size));
    Overlay().draw(canvas, results, {});
    writeFile(path, encodePng(picture));
    report["picture"] = path.string();
}

void printWritten(const Json &report)
{
    constexpr size_t kShown = 8;
    if (report.contains("attempts")) {
        fmt::print("Score  Settings\n");
        for (size_t i = 0; i < std::min(kShown, report["attempts"].size()); i++)
            fmt::print("{:>5.2f}  {}\n", report["attempts"][i]["score"].get<double>(),
                       report["attempts"][i]["settings"].get<std::string>());
        fmt::print(
            "\n{}\n",
            report["convincing"]
                ? "The score is how well the results hold when the photo is mirrored and cropped. "
                  "A family's usual settings stand unless they are clearly beaten, and a photo "
                  "tells rgb from bgr only faintly."
                : "None of these is convincing, or several are about as good, so the description "
                  "has only the defaults. Try more photos, with large and clear things that the "
                  "model knows, or take the settings from the training code.");
    }
    for (const Json &warning : report["warnings"])
        fmt::print("Warning: {}\n", warning.get<std::string>());
    fmt::print("Wrote {}, with {}\n", report["description"].get<std::string>(),
               report["settings"].get<std::string>());
    if (report.contains("picture"))
        fmt::print("Look at the results in {}\n", report["picture"].get<std::string>());
}

} // namespace

void runInit(const InitOptions &options)
{
    const Description given = describeGiven(options.model, options.settings);
    const ModelSource source = sourceFor(given);
    const Path destination = destinationFor(options, source);
    std::vector<Picture> pictures;
    pictures.reserve(options.images.size());
    for (const std::string &image : options.images)
        pictures.push_back(readPicture(image));

    const OfflineRunner first(
        Model::open(Model::resolve(source, given.inference, installation()), installation()),
        given);
    Description chosen;
    Json report = pictures.empty() ? Json::object() : rank(first, pictures, chosen);
    const OfflineRunner runner = first.changed(chosen);
    const Model &model = runner.model();
    const InputShape &shape = runner.plan().shape;
    /* This throws if the family is in doubt. */
    recognise(model.decodeContext(shape, model.postprocessSettings(runner.given().postprocess)),
              model.trialOutputs(shape));

    Description resolved = resolvedSettings(model, runner.given(), runner.plan());
    /* A guess that is written down would count as the user's word. */
    if (!runner.plan().missingSetting.empty())
        resolved.preprocess.mean = resolved.preprocess.scale = {};
    report["warnings"] = runner.plan().warnings;
    if (!runner.plan().missingSetting.empty())
        report["warnings"].push_back(runner.plan().missingSetting);
    if (!pictures.empty() && runner.plan().missingSetting.empty())
        annotate(runner, pictures[0],
                 Path(destination).replace_extension().concat("-annotated.png"), report);
    writeFile(destination,
              writeDescription(model.file(),
                               destination.has_parent_path() ? destination.parent_path() : ".",
                               layered(runner.given(), model.description()), resolved));
    report["description"] = destination.string();
    report["settings"] =
        describeChanges({.preprocess = resolved.preprocess,
                         .postprocess = {{.decoder = resolved.postprocess.decoder,
                                          .boxFormat = chosen.postprocess.boxFormat,
                                          .boxUnits = chosen.postprocess.boxUnits}}});
    if (options.json)
        printJson(report);
    else
        printWritten(report);
}

} // namespace nnpipe

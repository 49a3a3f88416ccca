/* nnpipe eval. */

#include "app/runtime/any_picture.h"
#include "decode/recognise/recognition.h"
#include "gst/elements.h"
#include "model/input_plan.h"
#include "tools/datasets/dataset.h"
#include "tools/support/picture_pipeline.h"
#include "tools/support/progress.h"

namespace nnpipe {

namespace {

/* Average precision counts weak detections too. */
constexpr float kDetectorThreshold = 0.01F;

/* The model's task picks the kind of set, and the settings that the measure needs. */
std::unique_ptr<Dataset> openDataset(const EvalOptions &options, std::vector<std::string> &settings,
                                     Json &report)
{
    const Description given = describeGiven(options.model, options.settings);
    const std::shared_ptr<const Model> model = Model::load(given, installation());
    const InputShape shape = planInput(*model, given).shape;
    const DecodeContext context =
        model->decodeContext(shape, model->postprocessSettings(given.postprocess));
    const FamilyMatch match = recognise(context, model->trialOutputs(shape));
    const Subject subject{match.classes, context.settings.labels ? (*context.settings.labels)->names
                                                                 : std::vector<std::string>()};
    report = {{"model", model->name()}, {"decoder", match.family->name}};

    switch (match.family->task) {
    case Task::Classification:
        settings.insert(settings.end(), {"threshold=0", "top-k=5"});
        return openClassFolders(options, subject);
    case Task::Segmentation:
        return openMasks(options, subject);
    case Task::Depth:
    case Task::Embedding:
    case Task::Raw:
    case Task::Text:
        throw Error(ErrorKind::Settings,
                    "{}: there is no measure for the decoder '{}'. Use a detector, classifier or "
                    "segmenter, "
                    "or compare it with 'nnpipe verify'.",
                    model->file().string(), match.family->name);
    default:
        settings.insert(settings.begin(), fmt::format("threshold={}", kDetectorThreshold));
        /* COCO scores a picture's best 100. */
        if (!context.settings.maxDetections)
            settings.emplace_back("max-detections=100");
        report["threshold"] =
            std::round(given.postprocess.threshold.valueOr(kDetectorThreshold) * 1e6) / 1e6;
        return openCocoBoxes(options, subject);
    }
}

void printScores(const Json &report)
{
    fmt::print("{} ({}) on {} pictures", report["model"].get<std::string>(),
               report["decoder"].get<std::string>(), report["pictures"].get<size_t>());
    if (report.contains("boxes"))
        fmt::print(" with {} boxes, at threshold {}, classes matched by {}",
                   report["boxes"].get<size_t>(), report["threshold"].get<double>(),
                   report["class_ids"].get<std::string>());
    fmt::print("\n");
    for (const auto &[key, title] :
         {std::pair("map", "mAP@0.5:0.95"), std::pair("map_50", "mAP@0.5"),
          std::pair("map_75", "mAP@0.75"), std::pair("map_small", "mAP, small"),
          std::pair("map_medium", "mAP, medium"), std::pair("map_large", "mAP, large"),
          std::pair("top_1", "top-1"), std::pair("top_5", "top-5"), std::pair("miou", "mIoU"),
          std::pair("pixel_accuracy", "pixel accuracy")}) {
        if (report.contains(key))
            fmt::print("  {:<20} {:5.1f}%\n", title, 100 * report[key].get<double>());
    }
    for (const Json &entry : report.value("classes", Json::array()))
        fmt::print(
            "    {:<18} {:5.1f}%\n",
            fmt::format("{} {}", entry["class_id"].get<int>(), entry["label"].get<std::string>()),
            100 * entry["iou"].get<double>());
}

} // namespace

void runEval(const EvalOptions &options)
{
    Json report;
    std::vector<std::string> settings = options.settings;
    const std::unique_ptr<Dataset> dataset = openDataset(options, settings, report);
    const std::vector<Path> &pictures = dataset->pictures();

    PicturePipeline pipeline(options.model, settings);
    Progress progress("Evaluating", Progress::Unit::Items);
    pipeline.push(readPicture(pictures.at(0)));
    for (size_t i = 0; i < pictures.size(); i++) {
        /* The next picture is decoded while the model runs. */
        if (i + 1 < pictures.size())
            pipeline.push(readPicture(pictures[i + 1]));
        dataset->add(i, *pipeline.pull());
        progress.update(static_cast<int64_t>(i + 1), std::ssize(pictures));
    }
    progress.finish();

    report["pictures"] = pictures.size();
    dataset->finish(report);
    if (options.json)
        printJson(report);
    else
        printScores(report);
}

} // namespace nnpipe

/* nnpipe verify. */

#include <cstring>

#include "check/comparison.h"
#include "command.h"
#include "elements.h"
#include "reference.h"

namespace nnpipe {

namespace {

/* A stage that the reference has nothing for is absent. */
struct Stages {
    std::optional<Comparison> input;
    std::optional<Comparison> outputs;
    std::optional<Comparison> results;
};

/* The reference's own tensor, if the model can take it. That tests the runtime alone. */
std::optional<Tensor> inputFrom(const Reference &reference, const Trial &trial)
{
    if (!reference.input || reference.otherFile)
        return std::nullopt;
    const Tensor theirs = asModelInput(trial, *reference.input);
    Tensor input = trial.model().allocateInput(trial.plan().shape);
    Shape shape = theirs.info.shape;
    shape.insert(shape.begin(), input.info.shape.size() > shape.size() ? 1 : 0, 1);
    if (shape != input.info.shape || theirs.info.type != input.info.type)
        return std::nullopt;
    std::memcpy(input.storage->data(), theirs.storage->data(), input.info.bytes());
    input.storage->setStamp(0);
    return input;
}

Comparison checkOutputs(const Trial &trial, const Reference &reference, const Stages &earlier,
                        Tensors &theirs)
{
    const std::optional<Tensor> given = inputFrom(reference, trial);
    if (!given && !reference.picture)
        throw Error(Fault::Settings,
                    "{}: the reference's input does not suit {}. Add --image to learn why.",
                    trial.model().file().string(), trial.model().input().describe());
    const Tensors ours = trial.model().runRaw(
        given ? *given : trial.prepare(*reference.picture).input, trial.plan().shape);
    theirs = asModelOutputs(ours, reference.outputs);

    Comparison comparison = compareOutputs(trial, ours, theirs, given.has_value());
    if (given)
        comparison.measure = "from the reference's input, " + comparison.measure;
    if (comparison.same || !comparison.causes.empty())
        return comparison;
    if (!earlier.input && reference.picture)
        comparison.causes = findFeedingFor(trial, *reference.picture, theirs);
    else
        comparison.causes = {"the model or the runtime: the same input gives other numbers. Check "
                             "that it is the same file, "
                             "and any other inputs; try delegate=none"};
    return comparison;
}

Stages compareStages(const Trial &trial, const Reference &reference)
{
    Stages stages;
    if (reference.picture && reference.input)
        stages.input = compareInputs(trial, *reference.picture, *reference.input);
    Tensors theirs;
    if (!reference.outputs.empty())
        stages.outputs = checkOutputs(trial, reference, stages, theirs);
    if (!reference.picture || (!reference.results && reference.outputs.empty()))
        return stages;

    /* Outputs that were saved from Python have no results with them, but can be decoded here. */
    const Inference inference = trial.prepare(*reference.picture).run();
    const bool sorted =
        trial.plan().reading && hasPart(*trial.plan().reading->settings.columns, Part::ClassId);
    std::optional<Results> wanted = reference.results;
    if (!wanted && sorted && stages.outputs && !stages.outputs->same) {
        Inference decoded = inference;
        decoded.outputs = trial.model().prepare(theirs);
        try {
            wanted = trial.decode(decoded);
        } catch (const Error &) {
            return stages;
        }
    }
    if (wanted)
        stages.results =
            compareResults(trial, inference.geometry, trial.decode(inference, remark), *wanted);

    /* Rows that are sorted by score change places at the slightest difference, and another file
     * rounds its own way. */
    if ((sorted || reference.otherFile) && stages.results && stages.results->same &&
        stages.outputs && !stages.outputs->same &&
        (reference.otherFile || trial.isQuantized() || !inputFrom(reference, trial)))
        stages.outputs = {true,
                          "only in ways that do not reach the results: " + stages.outputs->measure};
    return stages;
}

Json reportOf(const Stages &stages)
{
    Json report = {{"same", true}, {"stages", Json::array()}};
    for (const auto &[name, stage] :
         {std::pair("input", stages.input), std::pair("outputs", stages.outputs),
          std::pair("results", stages.results)}) {
        if (!stage) {
            report["stages"].push_back({{"stage", name}, {"status", "not compared"}});
            continue;
        }
        report["stages"].push_back({{"stage", name},
                                    {"status", stage->same ? "same" : "differs"},
                                    {"measure", stage->measure}});
        /* What differs later mostly follows from the first. */
        if (!stage->same && report["same"]) {
            report["same"] = false;
            report["first_difference"] = name;
            report["causes"] = stage->causes;
        }
    }
    return report;
}

void printStages(const Json &report)
{
    for (const Json &stage : report["stages"])
        fmt::print("{:<8} {:<13} {}\n", stage["stage"].get<std::string>(),
                   stage["status"].get<std::string>(), stage.value("measure", ""));
    if (report["same"]) {
        fmt::print("\nEverything that was compared is the same.\n");
        return;
    }
    fmt::print("\nThe first stage that differs: {}.\n",
               report["first_difference"].get<std::string>());
    for (const Json &cause : report["causes"])
        fmt::print("Likely cause: {}\n", cause.get<std::string>());
}

} // namespace

bool runVerify(const VerifyOptions &options)
{
    const Description given = describeGiven(options.model, options.settings);
    const Trial trial(Model::load(given, installation()), given);
    if (options.save) {
        const Path folder = saveKnownAnswer(options, trial);
        if (options.json)
            printJson({{"saved", folder.string()}});
        else
            fmt::print("The known answer is in {}. Ship it with the model, and run 'nnpipe verify' "
                       "on it there.\n",
                       folder.string());
        return true;
    }

    const Json report = reportOf(compareStages(trial, findReference(options, trial)));
    if (options.json)
        printJson(report);
    else
        printStages(report);
    return report["same"];
}

} // namespace nnpipe

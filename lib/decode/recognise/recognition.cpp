#include "decode/recognise/recognition.h"

#include <algorithm>

#include "base/text.h"
#include "core/user_code.h"

namespace nnpipe {

namespace {

/* People call masks on boxes segmentation, and anything with boxes detection. */
bool serves(const Family &family, Task task)
{
    using enum Task;
    const bool boxes = family.task == Pose || family.task == InstanceSegmentation ||
                       family.task == OrientedDetection;
    return family.task == task || (task == Detection && boxes) ||
           (task == Segmentation && family.task == InstanceSegmentation) ||
           (task == Pose && family.task == Landmarks);
}

std::optional<FamilyMatch> readAs(const Family &family, const DecodeContext &context,
                                  const Tensors &outputs)
{
    std::optional<FamilyMatch> match = family.read(context, outputs);
    if (!match)
        return std::nullopt;
    match->family = &family;
    if (context.hints.task == family.task)
        match->score += kDecisiveEvidence;
    if (context.hints.family == family.name)
        match->score += kDecisiveEvidence;
    /* A `task` that the user has set counts as evidence. */
    if (context.settings.task && *context.settings.task == family.task &&
        family.task != Task::Detection)
        match->score = std::max(match->score, 0) + kDecisiveEvidence;
    return match;
}

std::vector<FamilyMatch> winnersOf(std::vector<FamilyMatch> matches)
{
    /* Where the values speak against every reading, strong evidence picks one for the error. */
    const auto rank = [](const FamilyMatch &match) {
        const int least = match.contradiction.empty() ? kWeakEvidence : kStrongEvidence;
        return std::tuple(match.score >= least, match.contradiction.empty(), match.score);
    };
    std::tuple best(true, false, 0);
    for (const FamilyMatch &match : matches)
        best = std::max(best, rank(match));
    std::erase_if(matches, [&](const FamilyMatch &match) { return rank(match) != best; });
    return matches;
}

/* `widely` adds the detectors that are never guessed, where no value speaks against them. */
std::string namesOf(const std::vector<FamilyMatch> &matches, bool widely = false)
{
    std::vector<std::string> names;
    for (const FamilyMatch &match : matches) {
        if (match.score > kOnlyIfNamed / 2 ||
            (widely && match.settings.columns && match.contradiction.empty()))
            names.emplace_back(match.family->name);
    }
    return join(names);
}

[[noreturn]] void refuseUnknown(const DecodeContext &context, const Tensors &outputs)
{
    const Setting<Task> &task = context.settings.task;
    const auto isForTask = [&](const Family &family) { return task && family.task == *task; };
    if (std::count_if(allFamilies().begin(), allFamilies().end(), isForTask) == 1)
        throw misfitError(*std::find_if(allFamilies().begin(), allFamilies().end(), isForTask),
                          context, outputs);

    const std::string near = namesOf(allMatches(context, outputs));
    const Setting<std::vector<int>> &strides = context.settings.strides;
    throw Error(ErrorKind::Model,
                "{}: the model gives {}, which no decoder recognises{}. {}Set decoder to the "
                "model's family or to a .py file of your own, set columns to spell out a "
                "detector's head, or set decoder to raw for the tensors themselves.{}",
                context.modelFile.string(), describe(outputs),
                task ? fmt::format(" for the task of {}", task.origin()) : "",
                near.empty() ? "" : fmt::format("The shapes, but not the values, suit: {}. ", near),
                strides ? " Check " + strides.origin() + " too." : "");
}

} // namespace

PreprocessSettings PreprocessDefaults::asSettings(const std::string &origin) const
{
    PreprocessSettings settings{{.resize = {resize, origin}, .color = {color, origin}}};
    if (side > 0)
        settings.size = {{side, side}, origin};
    if (squareMargin) {
        settings.regionMargin = {*squareMargin, origin};
        settings.regionSquare = {true, origin};
    }
    if (resizeTo) {
        settings.resizeTo = {*resizeTo, origin};
        settings.cropRounding = {CropRounding::Even, origin};
    }
    if (interpolation)
        settings.interpolation = {*interpolation, origin};
    if (resize == Resize::Letterbox) {
        settings.align = {align, origin};
        settings.pad = {pad, origin};
    }
    if (normalisation) {
        const PerChannel &divisors = normalisation->std;
        settings.mean = {normalisation->mean, origin};
        settings.scale = {{1 / divisors[0], 1 / divisors[1], 1 / divisors[2]}, origin};
    }
    return settings;
}

const std::vector<Family> &allFamilies()
{
    static const std::vector<Family> kFamilies = [] {
        std::vector<Family> all;
        for (const auto &group : {anchorFamilies(), yoloFamilies(), rowFamilies(), priorFamilies(),
                                  faceFamilies(), landmarkFamilies(), vectorFamilies(),
                                  std::vector{fomoFamily(), segmentationFamily(), depthFamily(),
                                              ctcFamily(), dbFamily()}})
            all.insert(all.end(), group.begin(), group.end());
        return all;
    }();
    return kFamilies;
}

const Family *namedFamily(const DecodeSettings &settings)
{
    if (!settings.decoder && !settings.columns)
        return nullptr;
    if (namesCodeFile(*settings.decoder))
        return &userFamily(settings.task.valueOr(Task::Detection));
    const std::string name = settings.decoder.valueOr("custom");
    std::vector<std::string> names;
    for (const Family &family : allFamilies()) {
        names.emplace_back(family.name);
        if (name != family.name &&
            std::find(family.aliases.begin(), family.aliases.end(), name) == family.aliases.end())
            continue;
        /* What a custom head gives depends on its columns. */
        if (settings.task && !serves(family, *settings.task) && name != "custom")
            throw Error(ErrorKind::Settings,
                        "{}: the decoder '{}' is not for the task given by {}. Change or remove "
                        "one of the two.",
                        settings.decoder.origin(), name, settings.task.origin());
        return &family;
    }
    throw Error(ErrorKind::Settings, "{}: there is no decoder '{}'. {}", settings.decoder.origin(),
                name, suggestChoices(name, names));
}

std::vector<FamilyMatch> allMatches(const DecodeContext &context, const Tensors &outputs)
{
    std::vector<FamilyMatch> matches;
    for (const Family &family : allFamilies()) {
        if (context.settings.task && !serves(family, *context.settings.task))
            continue;
        if (std::optional<FamilyMatch> match = readAs(family, context, outputs))
            matches.push_back(std::move(*match));
    }
    return matches;
}

std::vector<FamilyMatch> bestMatches(const DecodeContext &context, const Tensors &outputs)
{
    const Family *named = namedFamily(context.settings);
    if (!named)
        return winnersOf(allMatches(context, outputs));
    const std::optional<FamilyMatch> match = readAs(*named, context, outputs);
    return match ? std::vector{*match} : std::vector<FamilyMatch>();
}

FamilyMatch recognise(const DecodeContext &context, const Tensors &outputs)
{
    std::vector<FamilyMatch> best = bestMatches(context, outputs);
    if (const Family *named = namedFamily(context.settings); named && best.empty())
        throw misfitError(*named, context, outputs);
    if (best.empty())
        refuseUnknown(context, outputs);
    if (best.size() > 1)
        throw Error(ErrorKind::Model,
                    "{}: the model gives {}, and neither that nor its values or graph tell which "
                    "of these it is: {}. Set decoder to one of them; 'nnpipe init --image' can try "
                    "each on a photo.",
                    context.modelFile.string(), describe(outputs), namesOf(best));
    /* A list of findings has the shapes of nothing else, and may mark an empty row in any way. */
    const bool isList = hasPart(*best[0].settings.columns, Part::ClassId);
    if (!best[0].contradiction.empty() && !isList && !namedFamily(context.settings))
        throw Error(ErrorKind::Model,
                    "{}: the model gives {}, which looks most like '{}', but with that decoder {}. "
                    "Set decoder to the model's family. The shapes suit: {}.",
                    context.modelFile.string(), describe(outputs), best[0].family->name,
                    best[0].contradiction, namesOf(allMatches(context, outputs), true));
    if (!best[0].missingSetting.empty())
        throw Error(ErrorKind::Settings,
                    "{}: the model gives {}, which the decoder '{}' reads, but {}.",
                    context.modelFile.string(), describe(outputs), best[0].family->name,
                    best[0].missingSetting);
    return std::move(best[0]);
}

std::unique_ptr<Decoder> createDecoder(DecodeContext context, const Tensors &outputs)
{
    const FamilyMatch match = recognise(context, outputs);
    std::unique_ptr<Decoder> decoder = match.create(*match.family, std::move(context));
    decoder->warnImplausible(match.contradiction);
    return decoder;
}

Error misfitError(const Family &family, const DecodeContext &context, const Tensors &outputs)
{
    const DecodeSettings &settings = context.settings;
    DecodeContext unbiased = context;
    unbiased.settings = {.labels = settings.labels};
    std::vector<FamilyMatch> likely = winnersOf(allMatches(unbiased, outputs));
    std::erase_if(likely, [&](const FamilyMatch &match) { return match.family == &family; });

    const std::string &origin = settings.columns   ? settings.columns.origin()
                                : settings.decoder ? settings.decoder.origin()
                                                   : settings.task.origin();
    return {ErrorKind::Model,
            "{}: for an input of {}x{} the model gives {}, but the decoder '{}'{} wants {}. {}",
            context.modelFile.string(),
            context.input.width,
            context.input.height,
            describe(outputs),
            family.name,
            origin.empty() ? "" : " (from " + origin + ")",
            settings.columns ? fmt::format("the columns '{}', once or for each stride",
                                           describe(*settings.columns))
                             : family.wants,
            likely.size() == 1
                ? fmt::format("They look like '{}': set decoder to that.", likely[0].family->name)
                : "Check decoder, and any columns, strides, anchors-per-cell and anchors."};
}

} // namespace nnpipe

#include "decode/recognition.h"

#include <algorithm>

#include "core/text.h"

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

std::optional<Reading> readAs(const Family &family, const DecodeContext &context,
                              const Tensors &outputs)
{
    std::optional<Reading> reading = family.read(context, outputs);
    if (!reading)
        return std::nullopt;
    reading->family = &family;
    if (context.hints.task == family.task)
        reading->points += kStated;
    if (context.hints.family == family.name)
        reading->points += kStated;
    /* The user's word for the task makes up for the evidence that a guess would need. */
    if (context.settings.task && *context.settings.task == family.task &&
        family.task != Task::Detection)
        reading->points = std::max(reading->points, 0) + kStated;
    return reading;
}

std::vector<Reading> winnersOf(std::vector<Reading> readings)
{
    /* Where the values speak against every reading, strong evidence still picks one to warn of. */
    const auto rank = [](const Reading &reading) {
        const int least = reading.doubt.empty() ? kHabit : kTelling;
        return std::tuple(reading.points >= least, reading.doubt.empty(), reading.points);
    };
    std::tuple best(true, false, 0);
    for (const Reading &reading : readings)
        best = std::max(best, rank(reading));
    std::erase_if(readings, [&](const Reading &reading) { return rank(reading) != best; });
    return readings;
}

std::string namesOf(const std::vector<Reading> &readings)
{
    std::vector<std::string> names;
    for (const Reading &reading : readings) {
        if (reading.points > kOnlyIfNamed / 2)
            names.emplace_back(reading.family->name);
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

    const std::string near = namesOf(allReadings(context, outputs));
    const Setting<std::vector<int>> &strides = context.settings.strides;
    throw Error(Fault::Model,
                "{}: the model gives {}, which no decoder recognises{}. {}Set decoder to the "
                "model's family, set columns to spell out a detector's head, or set decoder to raw "
                "for the tensors themselves.{}",
                context.modelFile.string(), describe(outputs),
                task ? fmt::format(" for the task of {}", task.origin()) : "",
                near.empty() ? "" : fmt::format("The shapes, but not the values, suit: {}. ", near),
                strides ? " Check " + strides.origin() + " too." : "");
}

} // namespace

PreprocessSettings Feeding::asSettings(const std::string &origin) const
{
    PreprocessSettings settings{.resize = {resize, origin}, .color = {color, origin}};
    if (side > 0)
        settings.size = {{side, side}, origin};
    if (squareMargin) {
        settings.regionMargin = {*squareMargin, origin};
        settings.regionSquare = {true, origin};
    }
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
        for (const auto &group :
             {yoloFamilies(), rowFamilies(), priorFamilies(), landmarkFamilies(), vectorFamilies(),
              std::vector{segmentationFamily(), depthFamily()}})
            all.insert(all.end(), group.begin(), group.end());
        return all;
    }();
    return kFamilies;
}

const Family *namedFamily(const PostprocessSettings &settings)
{
    if (!settings.decoder && !settings.columns)
        return nullptr;
    const std::string name = settings.decoder.valueOr("custom");
    std::vector<std::string> names;
    for (const Family &family : allFamilies()) {
        names.emplace_back(family.name);
        if (name != family.name &&
            std::find(family.aliases.begin(), family.aliases.end(), name) == family.aliases.end())
            continue;
        /* What a custom head gives depends on its columns. */
        if (settings.task && !serves(family, *settings.task) && name != "custom")
            throw Error(Fault::Settings,
                        "{}: the decoder '{}' is not for the task given by {}. Change or remove "
                        "one of the two.",
                        settings.decoder.origin(), name, settings.task.origin());
        return &family;
    }
    throw Error(Fault::Settings, "{}: there is no decoder '{}'. {}", settings.decoder.origin(),
                name, suggestChoices(name, names));
}

std::vector<Reading> allReadings(const DecodeContext &context, const Tensors &outputs)
{
    std::vector<Reading> readings;
    for (const Family &family : allFamilies()) {
        if (context.settings.task && !serves(family, *context.settings.task))
            continue;
        if (std::optional<Reading> reading = readAs(family, context, outputs))
            readings.push_back(std::move(*reading));
    }
    return readings;
}

std::vector<Reading> bestReadings(const DecodeContext &context, const Tensors &outputs)
{
    const Family *named = namedFamily(context.settings);
    if (!named)
        return winnersOf(allReadings(context, outputs));
    const std::optional<Reading> reading = readAs(*named, context, outputs);
    return reading ? std::vector{*reading} : std::vector<Reading>();
}

Reading recognise(const DecodeContext &context, const Tensors &outputs)
{
    std::vector<Reading> best = bestReadings(context, outputs);
    if (const Family *named = namedFamily(context.settings); named && best.empty())
        throw misfitError(*named, context, outputs);
    if (best.empty())
        refuseUnknown(context, outputs);
    if (best.size() > 1)
        throw Error(Fault::Model,
                    "{}: the model gives {}, and neither that nor its values or graph tell which "
                    "of these it is: {}. Set decoder to one of them; 'nnpipe init --image' can try "
                    "each on a photo.",
                    context.modelFile.string(), describe(outputs), namesOf(best));
    if (!best[0].lack.empty())
        throw Error(
            Fault::Settings, "{}: the model gives {}, which the decoder '{}' reads, but {}.",
            context.modelFile.string(), describe(outputs), best[0].family->name, best[0].lack);
    return std::move(best[0]);
}

std::unique_ptr<Decoder> createDecoder(DecodeContext context, const Tensors &outputs)
{
    const Reading reading = recognise(context, outputs);
    std::unique_ptr<Decoder> decoder = reading.create(*reading.family, std::move(context));
    decoder->warnOfNonsense(reading.doubt);
    return decoder;
}

Error misfitError(const Family &family, const DecodeContext &context, const Tensors &outputs)
{
    const PostprocessSettings &settings = context.settings;
    DecodeContext unbiased = context;
    unbiased.settings = {.labels = settings.labels};
    std::vector<Reading> likely = winnersOf(allReadings(unbiased, outputs));
    std::erase_if(likely, [&](const Reading &reading) { return reading.family == &family; });

    const std::string &origin = settings.columns   ? settings.columns.origin()
                                : settings.decoder ? settings.decoder.origin()
                                                   : settings.task.origin();
    return {Fault::Model,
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

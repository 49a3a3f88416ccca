#include "check/ranking.h"

#include <algorithm>

#include "check/agreement.h"
#include "config/keys.h"
#include "decode/recognition.h"

namespace nnpipe {

namespace {

constexpr double kConvincing = 0.25;

/* A photo tells colour orders apart only faintly, so a convention stands unless it is well beaten.
 */
constexpr double kClearLead = 1.25;

const char *const kOrigin = "the photo";

/* What the user has stated is not tried. An integer input's quantisation settles its scaling. */
std::vector<Description> plausibleFeedings(const Trial &trial)
{
    const PreprocessSettings stated =
        layered(trial.given(), trial.model().description()).preprocess;
    const InputSpec &spec = trial.plan().spec;
    return usualFeedings(!stated.color && spec.color != ColorOrder::Gray,
                         !stated.mean && !stated.scale && !isInteger(spec.type));
}

/* No change, and then the other layouts for a head whose numbers are the box itself. */
std::vector<Description> plausibleLayouts(const Trial &trial)
{
    std::vector<Description> layouts(1);
    const std::optional<Reading> &reading = trial.plan().reading;
    const PostprocessSettings stated =
        layered(trial.given(), trial.model().description()).postprocess;
    if (!reading || !reading->settings.boxFormat || stated.boxFormat)
        return layouts;

    using enum BoxFormat;
    const PostprocessSettings &usual = reading->settings;
    const bool direct = *usual.boxCoding == BoxCoding::Direct;
    for (const BoxFormat format : {Xyxy, Yxyx, Xywh, Cxcywh, Cycxhw}) {
        if (format != *usual.boxFormat && (direct || format == Cxcywh || format == Cycxhw))
            layouts.emplace_back().postprocess.boxFormat = {format, kOrigin};
    }
    /* Only a family that is fixed on fractions does not already follow the values. */
    if (direct && !stated.boxUnits && *usual.boxUnits == BoxUnits::Normalized) {
        for (size_t i = 0, count = layouts.size(); i < count; i++)
            layouts.emplace_back(layouts[i]).postprocess.boxUnits = {BoxUnits::Pixels, kOrigin};
    }
    return layouts;
}

/* The model runs once for all the layouts. */
std::vector<Attempt> attemptFeeding(const Trial &base, const Description &changes,
                                    const std::vector<Views> &photos)
{
    const Trial fed = base.changed(changes);
    std::vector<std::array<Inference, 3>> runs;
    runs.reserve(photos.size());
    for (const Views &views : photos)
        runs.push_back({fed.prepare(views.original).run(), fed.prepare(views.mirrored).run(),
                        fed.prepare(views.shuffled).run()});

    std::vector<Attempt> attempts;
    for (const Description &layout : plausibleLayouts(fed)) {
        const Trial trial = fed.changed(layout);
        Attempt &attempt = attempts.emplace_back(Attempt{layered(layout, changes)});
        for (size_t i = 0; i < photos.size(); i++)
            attempt.score += agreementOf(photos[i], trial.decode(runs[i][0]),
                                         trial.decode(runs[i][1]), trial.decode(runs[i][2])) /
                             static_cast<double>(photos.size());
    }
    return attempts;
}

struct Suspect {
    Description named;
    /* Whether recognition would take it, alone or in a tie. */
    bool leads;
};

/* The best readings, and those close behind them. */
std::vector<Suspect> plausibleFamilies(const Trial &trial)
{
    const Model &model = trial.model();
    const InputShape &shape = trial.plan().shape;
    const Tensors outputs = model.blankOutputs(shape);
    const DecodeContext context =
        model.decodeContext(shape, model.postprocessSettings(trial.given().postprocess));
    const std::vector<Reading> best = bestReadings(context, outputs);
    /* This throws the reason. */
    if (std::none_of(best.begin(), best.end(), [](const Reading &one) { return one.lack.empty(); }))
        recognise(context, outputs);

    std::vector<Suspect> suspects;
    for (const Reading &reading :
         namedFamily(context.settings) ? best : allReadings(context, outputs)) {
        const bool leads = std::any_of(best.begin(), best.end(), [&](const Reading &one) {
            return one.family == reading.family;
        });
        const bool close = reading.doubt.empty() &&
                           reading.points >= std::max(kHabit, best[0].points - kLikely) &&
                           reading.family->task == best[0].family->task && !context.settings.labels;
        if (reading.lack.empty() && (leads || close))
            suspects.insert(leads ? suspects.begin() : suspects.end(),
                            {{.postprocess = {.decoder = {reading.family->name, kOrigin}}}, leads});
    }
    return suspects;
}

} // namespace

Ranking rankSettings(const Trial &trial, const std::vector<Picture> &pictures,
                     const std::function<void(size_t, size_t)> &progress)
{
    const std::vector<Views> photos(pictures.begin(), pictures.end());
    const std::vector<Suspect> families = plausibleFamilies(trial);
    const std::vector<Description> feedings = plausibleFeedings(trial);

    Ranking ranking;
    std::optional<Attempt> usual;
    size_t done = 0;
    for (const auto &[family, leads] : families) {
        const Trial named = trial.changed(family);
        const InputPlan &plan = named.plan();
        const Attempt own = attemptFeeding(trial, family, photos).front();
        const bool conventional =
            (plan.settings.mean || plan.settings.scale || isInteger(plan.spec.type));
        if (leads && conventional && (!usual || own.score > usual->score))
            usual = own;
        for (const Description &feeding : feedings) {
            for (Attempt &attempt : attemptFeeding(trial, layered(feeding, family), photos))
                ranking.attempts.push_back(std::move(attempt));
            progress(++done, families.size() * feedings.size());
        }
    }
    std::stable_sort(ranking.attempts.begin(), ranking.attempts.end(),
                     [](const Attempt &a, const Attempt &b) { return a.score > b.score; });

    const Attempt &best = ranking.attempts.front();
    ranking.convincing = best.score >= kConvincing;
    const bool beaten = ranking.convincing && (!usual || best.score > usual->score * kClearLead);
    ranking.chosen = beaten ? best : usual.value_or(Attempt{families.front().named});
    return ranking;
}

} // namespace nnpipe

#include "config/zone_check.h"

#include <algorithm>

namespace nnpipe {

namespace {

/* For a message: a class that no detector will give, or nothing. */
std::string findUncountable(const ClassFilter &wanted, const UpstreamModels &models)
{
    std::vector<std::shared_ptr<const Labels>> labelSets;
    for (const UpstreamModels::Detector &detector : models.detectors)
        labelSets.push_back(detector.labels);
    if (const std::string doubt = wanted.unknownNameWarning(labelSets); !doubt.empty())
        return doubt + " Only what a detector finds in the whole frame is counted.";

    for (const std::string &name : wanted.names) {
        const ClassFilter one = {{name}};
        const auto gives = [&](const UpstreamModels::Detector &detector) {
            if (!detector.labels || !detector.classes)
                return one.canMatch(detector.labels.get());
            const std::vector<std::string> &labels = detector.labels->names;
            for (int id = 0; id < std::ssize(labels); id++) {
                if (one.matches(id, labels[id]) && detector.classes->matches(id, labels[id]))
                    return true;
            }
            return false;
        };
        if (std::ranges::none_of(models.detectors, gives))
            return fmt::format("'{}' is never counted, since the model's 'classes' leaves it out. "
                               "Add it there.",
                               name);
    }
    return {};
}

void requireBoxes(const std::string &origin, const UpstreamModels &models)
{
    if (!models.detects)
        throw Error(ErrorKind::Settings,
                    "{}: this works on boxes, but no model here gives any. Add a detector.",
                    origin);
}

void validateTracking(const PostprocessSettings &settings, const UpstreamModels &models)
{
    const std::string &origin = *settings.zones ? settings.zones.origin() : settings.lines.origin();
    requireBoxes(origin, models);
    if (models.external || models.detectors.empty())
        return;
    if (!settings.track.valueOr(true))
        throw Error(ErrorKind::Settings,
                    "{}: this counts tracks, but {} turns them off. Remove that.", origin,
                    settings.track.origin());
    if (!models.tracks)
        throw Error(ErrorKind::Settings,
                    "{}: this counts tracks, but the detector before it gives none. Set track=true "
                    "for that.",
                    origin);
}

} // namespace

void validateZones(const PostprocessSettings &settings, const UpstreamModels &models,
                   const MessageCallback &warn)
{
    for (const auto &[isSet, origin] :
         {std::pair(*settings.ignore != nullptr, settings.ignore.origin()),
          {*settings.limits != nullptr, settings.limits.origin()},
          {*settings.ground != nullptr, settings.ground.origin()}}) {
        if (isSet)
            requireBoxes(origin, models);
    }
    if (settings.counts())
        validateTracking(settings, models);
    warnOfUnknownClasses(settings, models, warn);
}

void warnOfUnknownClasses(const PostprocessSettings &settings, const UpstreamModels &models,
                          const MessageCallback &warn)
{
    if (models.external)
        return;
    const auto check = [&](const ClassFilter &classes, const std::string &origin) {
        if (const std::string doubt = classes.unknownNameWarning(models.labelSets); !doubt.empty())
            warn(fmt::format("{}: {}", origin, doubt));
    };
    for (size_t i = 0; *settings.ignore && i < (*settings.ignore)->list.size(); i++)
        check((*settings.ignore)->list[i].classes, settings.ignore.origin());
    for (size_t i = 0; *settings.limits && i < (*settings.limits)->entries.size(); i++)
        check((*settings.limits)->entries[i].classes, settings.limits.origin());

    if (models.detectors.empty())
        return;
    for (const auto *set : {&settings.zones, &settings.lines}) {
        for (size_t i = 0; **set && i < (**set)->list.size(); i++) {
            const ZoneSpec &spec = (**set)->list[i];
            if (const std::string doubt = findUncountable(spec.classes, models); !doubt.empty())
                warn(fmt::format("{}: in '{}', {}", set->origin(), spec.name, doubt));
        }
    }
}

} // namespace nnpipe

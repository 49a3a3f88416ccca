#include "config/zone_check.h"

namespace nnpipe {

void validateZones(const PostprocessSettings &settings, const UpstreamModels &models,
                   const Notify &warn)
{
    if (!settings.counts())
        return;
    const std::string &origin = *settings.zones ? settings.zones.origin() : settings.lines.origin();
    if (!models.detects)
        throw Error(Fault::Settings,
                    "{}: this works on boxes, but no model here gives any. Add a detector.",
                    origin);
    if (models.external || models.labelSets.empty())
        return;
    if (!settings.track.valueOr(true))
        throw Error(Fault::Settings, "{}: this counts tracks, but {} turns them off. Remove that.",
                    origin, settings.track.origin());
    if (!models.tracks)
        throw Error(Fault::Settings,
                    "{}: this counts tracks, but the detector before it gives none. Set track=true "
                    "for that.",
                    origin);

    for (const auto *set : {&settings.zones, &settings.lines}) {
        for (size_t i = 0; **set && i < (**set)->list.size(); i++) {
            const Boundary &boundary = (**set)->list[i];
            if (const std::string doubt = boundary.classes.doubtAbout(models.labelSets);
                !doubt.empty())
                warn(fmt::format("{}: in '{}', {}", set->origin(), boundary.name, doubt));
        }
    }
}

} // namespace nnpipe

#include "config/watch_check.h"

namespace nnpipe {

namespace {

void examineBlur(const PostprocessSettings &settings, const Sight &sight)
{
    const Setting<ClassFilter> &blur = settings.blur;
    if (const std::string doubt = blur->doubtAbout(sight.labelSets); !doubt.empty())
        throw Error(Fault::Settings, "{}: {}", blur.origin(), doubt);
    if (!settings.classes || sight.labelSets.empty() || !sight.labelSets.back())
        return;

    const ClassFilter everything = {{"all"}};
    const std::vector<std::string> &labels = sight.labelSets.back()->names;
    for (int id = 0; id < std::ssize(labels) && blur->names != everything.names; id++) {
        if (blur->matches(id, labels[id]) && !settings.classes->matches(id, labels[id]))
            throw Error(Fault::Settings,
                        "{}: '{}' would stay visible, since {} leaves it out. Add it there.",
                        blur.origin(), labels[id], settings.classes.origin());
    }
}

} // namespace

void examineWatch(const PostprocessSettings &settings, const Sight &sight, const Notify &warn)
{
    if (!settings.counts() && !settings.blurs())
        return;
    const std::string &origin = *settings.zones   ? settings.zones.origin()
                                : *settings.lines ? settings.lines.origin()
                                                  : settings.blur.origin();
    if (!sight.detects)
        throw Error(Fault::Settings,
                    "{}: this works on boxes, but no model here gives any. Add a detector.",
                    origin);
    if (sight.external || sight.labelSets.empty())
        return;
    if (settings.counts() && !settings.track.valueOr(true))
        throw Error(Fault::Settings, "{}: this counts tracks, but {} turns them off. Remove that.",
                    origin, settings.track.origin());
    if (settings.counts() && !sight.tracks)
        throw Error(Fault::Settings,
                    "{}: this counts tracks, but the detector before it gives none. Set track=true "
                    "for that.",
                    origin);
    if (settings.blurs())
        examineBlur(settings, sight);

    for (const auto *set : {&settings.zones, &settings.lines}) {
        for (size_t i = 0; **set && i < (**set)->list.size(); i++) {
            const Boundary &boundary = (**set)->list[i];
            if (const std::string doubt = boundary.classes.doubtAbout(sight.labelSets);
                !doubt.empty())
                warn(fmt::format("{}: in '{}', {}", set->origin(), boundary.name, doubt));
        }
    }
}

} // namespace nnpipe

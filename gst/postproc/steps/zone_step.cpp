#include "gst/postproc/steps/zone_step.h"

#include "config/zone_check.h"
#include "gst/source/upstream.h"
#include "publish/json.h"

namespace nnpipe {

namespace {

/* Those of earlier detectors too, since their elements may have no counts file. */
std::vector<DrawnArea> areasIn(const StepFrame &frame)
{
    std::vector<DrawnArea> areas;
    const auto add = [&](const std::optional<DrawnArea> &area) {
        if (area && std::ranges::count(areas, *area) == 0)
            areas.push_back(*area);
    };
    add(frame.area);
    for (const PlacedCoverage &placed : frame.results.coverages)
        add(placed.coverage->scope->drawnArea);
    return areas;
}

} // namespace

ZoneStep::ZoneStep(StepContext &context) : Step(context)
{
    stream().analytics->start(context.warn,
                              [element = context.element] { return followsTheClock(element); });
}

ZoneStep::~ZoneStep()
{
    stream().analytics->stop();
}

void ZoneStep::process(StepFrame &frame)
{
    if (frame.results.status != Status::Failed &&
        (reconfigured_ || validated_ != frame.results.labelSets))
        validate(frame.results);
    const auto earlierEvents = std::ssize(frame.results.events);
    stream().analytics->saveLayouts(settings(), settings().ignore->get(), areasIn(frame));
    stream().analytics->update(settings(), frame.stamp, frame.results);
    stream().textVotes.addToEvents(frame.results.events);
    if (*settings().ground)
        stream().ground.addToEvents(frame.results.events);

    context().lastCounts.clear();
    if (!settings().hasScript() || frame.results.zoneCounts.empty())
        return;
    FrameResults counted;
    counted.zoneCounts = frame.results.zoneCounts;
    counted.events.assign(frame.results.events.begin() + earlierEvents, frame.results.events.end());
    context().lastCounts = toJson(counted);
}

void ZoneStep::validate(const FrameResults &results)
{
    UpstreamModels models = {.detects = results.detections || !results.coverages.empty(),
                             .external = results.hasOwnLabels(),
                             .tracks = results.trackMemory.has_value()};
    models.labelSets = results.labelSets;
    for (const auto &[coverage, place] : results.coverages) {
        if (!coverage->scope->regions)
            models.detectors.push_back({coverage->labels});
    }
    /* The `classes` of earlier elements are not known here. */
    if (results.labelSets.size() == 1 && !models.detectors.empty())
        models.detectors.back().classes = settings().classes;

    const auto warnOnce = [this](const std::string &text) {
        if (warnings_.insert(text).second)
            context().warn(text);
    };
    reconfigured_ = false;
    /* After a change, an earlier element may need another frame before it tracks. */
    if (std::exchange(validated_, results.labelSets) == results.labelSets)
        warnOfUnknownClasses(settings(), models, warnOnce);
    else
        validateZones(settings(), models, warnOnce);
}

/* Zones that are added while `track` is false are an error, which the next frame reports. */
void ZoneStep::configure(const PostprocessSettings &own)
{
    reconfigured_ = true;
    if (own.counts() && !own.track.valueOr(true))
        validated_.reset();
}

void ZoneStep::handleCommand(Command command)
{
    if (command == Command::ResetCounts)
        stream().analytics->requestReset();
}

} // namespace nnpipe

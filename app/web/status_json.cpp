#include <cmath>

#include "app/config/secrets.h"
#include "app/status/json_output.h"
#include "app/web/reports.h"
#include "publish/json.h"

namespace nnpipe::app {

namespace {

double inHundredths(double value)
{
    return std::round(value * 100) / 100;
}

/* In the very form that results have. */
Json countsAsJson(const std::vector<ZoneCounts> &zoneCounts)
{
    FrameResults results;
    results.zoneCounts = zoneCounts;
    return Json::parse(toJson(results));
}

Json drawnOnAsJson(const InferenceTotals &totals)
{
    Json sizes = Json::object();
    for (const ZoneCounts &counts : totals.zoneCounts)
        sizes[counts.spec->isLine() ? "lines" : "zones"][counts.spec->name] = {
            counts.drawnOn.width, counts.drawnOn.height};
    for (const auto &[name, size] : totals.ignoredAreasDrawnOn) {
        if (!name.empty())
            sizes["ignore"][name] = {size.width, size.height};
    }
    return sizes;
}

Json flowAsJson(const FlowStatus &flow)
{
    Json models = Json::array();
    for (const ModelStatus &model : flow.totals.models)
        models.push_back({{"name", model.name},
                          {"backend", model.backend},
                          {"delegate", model.delegate},
                          {"device", hideSecrets(model.device)},
                          {"restarts", model.restarts},
                          {"offload", model.offload ? Json(*model.offload) : Json()},
                          {"fell_back", model.fellBack}});
    Json problems = Json::array();
    for (const Problem &problem : flow.problems)
        problems.push_back({{"part", problem.part},
                            {"cause", hideSecrets(problem.cause)},
                            {"since", isoTime(problem.since)}});
    const Json counts = countsAsJson(flow.totals.zoneCounts);
    Json object = {{"name", flow.name},
                   {"input", flow.input},
                   {"state", flow.state},
                   {"problems", problems},
                   {"last_result", flow.lastResult ? Json(isoTime(*flow.lastResult)) : Json()},
                   {"width", flow.totals.frameSize.width},
                   {"height", flow.totals.frameSize.height},
                   {"drawn_on", drawnOnAsJson(flow.totals)},
                   {"frames", flow.frames},
                   {"fps", inHundredths(flow.rate)},
                   {"inferences_per_second", inHundredths(flow.inferenceRate)},
                   {"preprocess_ms", inHundredths(flow.work.preprocess)},
                   {"inference_ms", inHundredths(flow.work.inference)},
                   {"postprocess_ms", inHundredths(flow.work.postprocess)},
                   {"latency_ms", inHundredths(flow.latency)},
                   {"skipped", flow.totals.skipped},
                   {"dropped", flow.dropped},
                   {"reconnections", flow.reconnections},
                   {"unsaved_events", flow.totals.unsavedEvents},
                   {"models", models},
                   {"zones", counts.value("zones", Json::array())},
                   {"lines", counts.value("lines", Json::array())}};
    if (const std::optional<BrokerStatus> &broker = flow.totals.broker)
        object["broker"] = {{"connected", broker->connected},
                            {"sent", broker->sent},
                            {"waiting", broker->waiting},
                            {"dropped_frames", broker->droppedFrames},
                            {"dropped_events", broker->droppedEvents}};
    return object;
}

} // namespace

std::string statusJson(const StatusStore &store)
{
    const std::shared_ptr<const AppStatus> status = store.status();
    Json flows = Json::array();
    for (const FlowStatus &flow : status->flows)
        flows.push_back(flowAsJson(flow));
    Json events = Json::array();
    constexpr size_t kEventsInStatus = 50;
    for (const EventLog::Entry &entry : store.events().find({}, kEventsInStatus))
        events.push_back(Json::parse(entry.json));
    Json errors = Json::array();
    for (const std::string &error : status->reloadErrors)
        errors.push_back(hideSecrets(error));
    Json leftOut = Json::array();
    for (const auto &[input, cause] : status->leftOut)
        leftOut.push_back({{"input", input}, {"cause", hideSecrets(cause)}});
    return dumpJson({{"title", status->title},
                     {"version", NNPIPE_VERSION},
                     {"ready", status->ready},
                     {"seconds", inHundredths(status->seconds)},
                     {"shard", store.shard().index},
                     {"shards", store.shard().count},
                     {"last_reload_refused", status->lastReloadRefused},
                     {"last_reload", status->reloads + status->refusedReloads > 0
                                         ? Json(isoTime(status->reloadedAt))
                                         : Json()},
                     {"reload_errors", errors},
                     {"left_out", leftOut},
                     {"writable", status->writable},
                     {"flows", flows},
                     {"events", events}},
                    -1);
}

} // namespace nnpipe::app

#include "app/web/api.h"

#include <algorithm>

#include "app/api/input_edit.h"
#include "app/web/assets.h"
#include "base/text.h"
#include "publish/json.h"

namespace nnpipe::app {

namespace {

/* The handlers of the routes. Each throws Refusal for a call that it refuses. */
struct Api {
    const ApiCall &call;
    const StatusStore &store;
    RequestQueue &requests;
    const std::shared_ptr<const AppStatus> status = store.status();

    /* That of an input, or the id of an event. */
    const std::string &name() const { return call.path.at(1); }

    std::string argument(const char *key) const
    {
        return call.query.contains(key) ? call.query.at(key) : "";
    }

    const InputKeys &runningInput(const std::string &input) const
    {
        if (std::ranges::count(status->flows, input, &FlowStatus::input) == 0)
            throw Refusal(404, fmt::format("There is no input '{}'.", input));
        return status->written->inputs.at(input).keys;
    }

    ApiAnswer listRoutes() const;
    ApiAnswer describe() const { return {{200, Json::parse(assetNamed("openapi.json"))}}; }
    ApiAnswer listModels() const { return {{200, status->written->models}}; }
    ApiAnswer getInput() const { return {{200, inputAsJson(runningInput(name()))}}; }

    ApiAnswer listInputs() const
    {
        Json inputs = Json::object();
        for (const FlowStatus &flow : status->flows)
            inputs[flow.input] = inputAsJson(status->written->inputs.at(flow.input).keys);
        return {{200, inputs}};
    }

    template <WriteRequest::Kind Kind>
    ApiAnswer write() const
    {
        WriteRequest request = {Kind, call.path.size() > 1 ? name() : ""};
        if (Kind == WriteRequest::Kind::Put || Kind == WriteRequest::Kind::Patch)
            request.body = readRequestBody(call.body);
        return {requests.submit(std::move(request))};
    }

    ApiAnswer listCounts() const
    {
        runningInput(name());
        Json places = Json::array();
        for (const FlowStatus &flow : status->flows) {
            for (size_t i = 0; flow.input == name() && i < flow.totals.zoneCounts.size(); i++) {
                const ZoneCounts &counts = flow.totals.zoneCounts[i];
                Json intervals = Json::array();
                for (const IntervalCounts &one :
                     counts.history ? *counts.history : std::vector<IntervalCounts>())
                    intervals.push_back(Json::parse(toJson(one, *counts.spec)));
                intervals.push_back(Json::parse(toJson(counts.interval, *counts.spec)));
                places.push_back({{"flow", flow.name},
                                  {counts.spec->isLine() ? "line" : "zone", counts.spec->name},
                                  {"intervals", std::move(intervals)}});
            }
        }
        return {{200, places}};
    }

    std::string timeArgument(const char *key) const
    {
        const std::string text = argument(key);
        const Handle<GTimeZone, g_time_zone_unref> local(g_time_zone_new_local());
        const Handle<GDateTime, g_date_time_unref> time(
            g_date_time_new_from_iso8601(text.c_str(), local.get()));
        if (!text.empty() && (!time || g_date_time_get_year(time.get()) < 1970 ||
                              g_date_time_get_year(time.get()) > 2200))
            throw Refusal(400, fmt::format("'{}' is a time such as 2027-01-05T09:30:00Z.", key));
        return time ? isoTime(std::chrono::system_clock::time_point(
                          std::chrono::seconds(g_date_time_to_unix(time.get())) +
                          std::chrono::microseconds(g_date_time_get_microsecond(time.get()))))
                    : "";
    }

    ApiAnswer listEvents() const
    {
        constexpr int kLargestPage = 1000;
        const std::optional<int> limit =
            call.query.contains("limit") ? parseInteger(argument("limit"), 1, kLargestPage) : 50;
        if (!limit)
            throw Refusal(400,
                          fmt::format("'limit' is a whole number from 1 to {}.", kLargestPage));
        const std::vector<EventLog::Entry> found = store.events().find({{},
                                                                        argument("input"),
                                                                        argument("type"),
                                                                        argument("before"),
                                                                        timeArgument("from"),
                                                                        timeArgument("until")},
                                                                       *limit + 1);
        Json page = {{"events", Json::array()},
                     {"next", std::ssize(found) > *limit ? Json(found[*limit - 1].id) : Json()}};
        for (int i = 0; i < std::min<int>(*limit, std::ssize(found)); i++)
            page["events"].push_back(Json::parse(found[i].json));
        return {{200, page}};
    }

    EventLog::Entry event() const
    {
        const std::vector<EventLog::Entry> found = store.events().find({name()}, 1);
        if (found.empty())
            throw Refusal(404, "There is no such event among the latest.");
        return found[0];
    }

    ApiAnswer getEvent() const { return {{200, Json::parse(event().json)}}; }

    ApiAnswer getEventFile() const
    {
        const EventLog::Entry entry = event();
        const std::string &kind = call.path.at(2);
        const Path file = Json::parse(entry.json).value(kind, "");
        if (file.empty())
            throw Refusal(
                404,
                fmt::format("No {} is saved for this event. 'save' in the config says which are.",
                            kind));
        if (std::ranges::count(status->flows, entry.input, &FlowStatus::input) == 0)
            throw Refusal(403, fmt::format("Its input is gone, and with it the rule for what to "
                                           "blur, so this {} is not served.",
                                           kind));
        for (const FlowStatus &flow : status->flows) {
            if (flow.input == entry.input && !entry.blur.hidesAllOf(flow.blur))
                throw Refusal(
                    403, fmt::format("This {} may show what is blurred now, so it is not served.",
                                     kind));
        }
        if (!isFile(file))
            throw Refusal(404, fmt::format("The {} is not there. It is still being saved, could "
                                           "not be saved, or has made room for newer ones.",
                                           kind));
        return {.file = file,
                .fileType = kind == "snapshot"           ? "image/jpeg"
                            : file.extension() == ".mp4" ? "video/mp4"
                                                         : "video/x-matroska"};
    }
};

struct ApiRoute {
    const char *method;
    /* After /api. A part in braces stands for any. */
    const char *path;
    ApiAnswer (Api::*answer)() const;

    bool matches(const std::vector<std::string> &given) const
    {
        return std::ranges::equal(words(path, "/"), given,
                                  [](const std::string &own, const std::string &part) {
                                      return own == part || (own.starts_with('{') && !part.empty());
                                  });
    }
};

constexpr std::array kApiRoutes = std::to_array<ApiRoute>({
    {"GET", "", &Api::listRoutes},
    {"GET", "/openapi.json", &Api::describe},
    {"GET", "/models", &Api::listModels},
    {"GET", "/inputs", &Api::listInputs},
    {"GET", "/inputs/{name}", &Api::getInput},
    {"PUT", "/inputs/{name}", &Api::write<WriteRequest::Kind::Put>},
    {"PATCH", "/inputs/{name}", &Api::write<WriteRequest::Kind::Patch>},
    {"DELETE", "/inputs/{name}", &Api::write<WriteRequest::Kind::Delete>},
    {"GET", "/inputs/{name}/counts", &Api::listCounts},
    {"DELETE", "/inputs/{name}/counts", &Api::write<WriteRequest::Kind::ResetCounts>},
    {"DELETE", "/counts", &Api::write<WriteRequest::Kind::ResetCounts>},
    {"GET", "/events", &Api::listEvents},
    {"GET", "/events/{id}", &Api::getEvent},
    {"GET", "/events/{id}/snapshot", &Api::getEventFile},
    {"GET", "/events/{id}/clip", &Api::getEventFile},
});

ApiAnswer Api::listRoutes() const
{
    Json routes = Json::array();
    for (const ApiRoute &route : kApiRoutes)
        routes.push_back(fmt::format("{} /api{}", route.method, route.path));
    return {{200, routes}};
}

} // namespace

ApiAnswer answerApiCall(const ApiCall &call, const StatusStore &store, RequestQueue &requests)
try {
    std::vector<std::string> methods;
    for (const ApiRoute &route : kApiRoutes) {
        if (!route.matches(call.path))
            continue;
        if (route.method == (call.method == "HEAD" ? "GET" : call.method))
            return (Api{call, store, requests}.*route.answer)();
        methods.emplace_back(route.method);
    }
    if (methods.empty())
        throw Refusal(404, "There is no such call. GET /api lists them.");
    return {.reply = Reply::refusal(405, {fmt::format("Use {}.", join(methods))}),
            .allowed = join(methods)};
} catch (const Refusal &refusal) {
    return {Reply::refusal(refusal.status, {refusal.what()})};
}

} // namespace nnpipe::app

#include "publish/home_assistant.h"

#include <glib.h>
#include <nlohmann/json.hpp>

#include "base/digest.h"

namespace nnpipe {

namespace {

/* Discovery takes only such characters in an id. The digest keeps "a b" and "a/b" apart. */
std::string discoveryIdOf(const std::string &name, const std::string &identity)
{
    constexpr size_t kLongestShown = 40;
    std::string id = name.substr(0, kLongestShown);
    std::ranges::replace_if(
        id, [](char c) { return !g_ascii_isalnum(c); }, '_');
    return fmt::format("{}_{:.8}", id, sha256Of(identity));
}

std::string asPayload(const nlohmann::ordered_json &json)
{
    return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

} // namespace

HomeAssistantDevice::HomeAssistantDevice(std::string prefix, std::string stream,
                                         std::string statusTopic)
    : prefix_(std::move(prefix)), stream_(std::move(stream)), statusTopic_(std::move(statusTopic))
{
}

void HomeAssistantDevice::noteFrame(const FrameResults &results)
{
    const Clock::time_point now = Clock::now();
    const std::lock_guard lock(mutex_);
    counts_ = results.zoneCounts;
    period_ = now - lastFrame_.value_or(now);
    lastFrame_ = now;
    if (results.status == Status::Inferred || results.status == Status::Predicted)
        lastResult_ = now;
}

Retained HomeAssistantDevice::messages() const
{
    using Object = nlohmann::ordered_json;
    const std::lock_guard lock(mutex_);
    /* A camera that is decoded only at its keyframes is silent for a while between them. */
    const Clock::time_point recent =
        Clock::now() -
        std::clamp<Clock::duration>(3 * period_, std::chrono::seconds(5), std::chrono::seconds(60));
    Object state = {{"camera", lastFrame_ && *lastFrame_ > recent ? "ON" : "OFF"},
                    {"counting", lastFrame_ && lastResult_ > recent ? "online" : "offline"}};

    const std::string device = "nnpipe_" + discoveryIdOf(stream_, statusTopic_);
    const std::string stateTopic = statusTopic_ + "/state";
    const Object online = {{"topic", statusTopic_ + "/availability"}};
    std::map<std::string, std::string> messages;
    const auto describe = [&](const char *component, const std::string &key, Object entity) {
        entity.update({{"unique_id", device + "_" + key},
                       {"state_topic", stateTopic},
                       {"value_template", fmt::format("{{{{ value_json.get('{}') }}}}", key)},
                       {"device",
                        {{"identifiers", {device}},
                         {"name", stream_},
                         {"model", "nnpipe"},
                         {"sw_version", NNPIPE_VERSION}}},
                       {"origin", {{"name", "nnpipe"}, {"sw_version", NNPIPE_VERSION}}}});
        messages[fmt::format("{}/{}/{}/{}/config", prefix_, component, device, key)] =
            asPayload(entity);
    };
    describe("binary_sensor", "camera",
             {{"name", "Camera"},
              {"device_class", "connectivity"},
              {"availability", Object::array({online})}});

    const Object counting = {{"topic", stateTopic},
                             {"value_template", "{{ value_json.counting }}"}};
    for (const ZoneCounts &counts : counts_) {
        const ZoneSpec &spec = *counts.spec;
        const auto addSensor = [&](const std::string &what, uint64_t value,
                                   const char *stateClass) {
            const std::string name = spec.name + " " + what;
            const std::string key =
                discoveryIdOf(name, fmt::format("{}\n{}\n{}", spec.isLine(), spec.name, what));
            state[key] = value;
            describe("sensor", key,
                     {{"name", name},
                      {"state_class", stateClass},
                      {"availability", Object::array({online, counting})},
                      {"availability_mode", "all"}});
        };
        if (!spec.isLine())
            addSensor("occupancy", counts.occupancy, "measurement");
        addSensor(spec.isLine() ? spec.directions[0] : "entered", counts.inOut[0],
                  "total_increasing");
        addSensor(spec.isLine() ? spec.directions[1] : "left", counts.inOut[1], "total_increasing");
    }
    messages[stateTopic] = asPayload(state);
    /* Until the first frame, the zones are not known. */
    return {messages, lastFrame_ ? fmt::format("{}/+/{}/+/config", prefix_, device) : ""};
}

} // namespace nnpipe

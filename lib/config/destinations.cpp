#include "config/destinations.h"

#include <algorithm>

#include <glib.h>

#include "base/text.h"

namespace nnpipe {

namespace {

constexpr size_t kMostDestinations = 16;

std::string readPlaceOfResults(const Value &value, const PathFinder &find)
{
    if (BrokerAddress::isMeant(value.asText()))
        return BrokerAddress::parse(value.text, value.origin).uri();
    for (const char *scheme : {"mqtt:", "kafka:", "http:", "https:"}) {
        if (value.text.starts_with(scheme))
            throw Error(ErrorKind::Settings, "{}: an address needs two slashes after the colon.",
                        value.origin);
    }
    return namesStandardOutput(value.text) ? "-" : value.text.empty() ? value.text : find(value);
}

std::string identityOfPlace(const Destination &destination)
{
    if (BrokerAddress::isMeant(destination.place) || destination.place == "-")
        return destination.place;
    return identityOf(destination.place);
}

Destination readDestination(const YamlFile &file, const YamlFile::Entry &item,
                            const PathFinder &find)
{
    if (!item.node.IsMap())
        return {readPlaceOfResults(file.valueOf(item), find)};
    Destination destination;
    for (const YamlFile::Entry &entry : file.entriesOf(item)) {
        const std::string key = canonicalSpelling(entry.name);
        const Value value = file.valueOf(entry);
        if (key == "to")
            destination.place = readPlaceOfResults(value, find);
        else if (key == "publish")
            destination.publish =
                static_cast<Publish>(value.asChoice({"frames", "changes", "events"}));
        else if (key == "credentials")
            destination.credentials = value.asText().empty() ? "" : find(value);
        else if (key == "client-id")
            destination.clientId = value.asText();
        else if (key == "home-assistant")
            destination.homeAssistant = readDiscoveryPrefix(value);
        else
            throw Error(ErrorKind::Settings, "{}: unknown key '{}' in a destination. {}",
                        entry.place, entry.name,
                        suggestChoices(
                            key, {"to", "publish", "credentials", "client-id", "home-assistant"}));
    }
    return destination;
}

} // namespace

Destinations readDestinations(const YamlFile &file, const YamlFile::Entry &entry,
                              const PathFinder &find)
{
    const std::vector<YamlFile::Entry> items =
        entry.node.IsSequence() ? file.itemsOf(entry) : std::vector{entry};
    if (items.size() > kMostDestinations)
        throw Error(ErrorKind::Settings, "{}: there are more than {} destinations. Remove some.",
                    entry.place, kMostDestinations);
    Destinations all;
    for (const YamlFile::Entry &item : items) {
        Destination one = readDestination(file, item, find);
        if (one.place.empty())
            throw Error(ErrorKind::Settings,
                        "{}: this destination names no place. Add one, as in 'to: results.jsonl'.",
                        item.place);
        if (std::ranges::count(all, identityOfPlace(one), identityOfPlace) > 0)
            throw Error(ErrorKind::Settings,
                        "{}: this destination is in the list already. Keep one of the two.",
                        item.place);
        all.push_back(std::move(one));
    }
    return all;
}

Destinations readDestinations(const Value &value, const PathFinder &find)
{
    if (value.asText() == "none")
        return {};
    if (!value.text.starts_with('[') || !value.text.ends_with(']'))
        return {{readPlaceOfResults(value, find)}};
    const YamlFile file = YamlFile::ofGenerated(value.text, value.origin, "value");
    return readDestinations(file, file.root(), [&](Value path) {
        path.base = value.base;
        return find(path);
    });
}

bool namesStandardOutput(std::string_view place)
{
    return place == "-" || place == "/dev/stdout" || place == "/dev/fd/1" ||
           place == "/proc/self/fd/1";
}

std::string readDiscoveryPrefix(const Value &value)
{
    if (isSwitchWord(value.asText()) || value.text == "1" || value.text == "0")
        return value.asFlag() ? "homeassistant" : "";
    const auto suits = [](char c) {
        return g_ascii_isalnum(c) || c == '_' || c == '-' || c == '/';
    };
    if (!std::ranges::all_of(value.text, suits))
        value.refuse("true, false, or a discovery prefix of letters, digits, '_', '-' and '/'.");
    return value.text;
}

std::vector<Route> routesOf(const PostprocessSettings &settings)
{
    std::vector<Route> routes;
    bool hasBroker = false;
    for (const Destination &one : *settings.results) {
        Route &route = routes.emplace_back(one.place);
        if (BrokerAddress::isMeant(one.place))
            route.broker = BrokerAddress::parse(one.place, settings.results.origin());
        hasBroker |= route.broker && !route.broker->isWebhook();
    }
    bool discovers = false;
    for (size_t i = 0; i < routes.size(); i++) {
        const Destination &own = (*settings.results)[i];
        Route &route = routes[i];
        const std::string protocol = route.broker ? route.broker->protocol : "";
        route.publish = own.publish.value_or(*settings.publish);
        route.needsSpool = settings.givesEvents() || route.publish != Publish::Frames;
        /* The stream's credentials are then the broker's, and must not reach a web server. */
        route.credentials = own.credentials.value_or(
            protocol == "webhook" && hasBroker ? "" : *settings.credentials);
        route.clientId = own.clientId.value_or(*settings.clientId);
        route.homeAssistant =
            own.homeAssistant.value_or(protocol == "mqtt" ? *settings.homeAssistant : "");
        discovers |= protocol == "mqtt";
        if (protocol != "mqtt" && !route.homeAssistant.empty())
            throw Error(ErrorKind::Settings,
                        "{}: 'home-assistant' works through MQTT. Move it to such a destination.",
                        settings.results.origin());
    }
    if (!routes.empty() && !discovers && !settings.homeAssistant->empty())
        throw Error(ErrorKind::Settings,
                    "{}: this works through MQTT. Add mqtt://HOST/TOPIC to 'results'.",
                    settings.homeAssistant.origin());
    return routes;
}

} // namespace nnpipe

#pragma once

#include <functional>

#include "base/broker_address.h"
#include "config/yaml_file.h"

namespace nnpipe {

/* Makes a path as the user wrote it into one that can be opened. */
using PathFinder = std::function<std::string(const Value &)>;

/* From a list, or from one of its items. */
Destinations readDestinations(const YamlFile &file, const YamlFile::Entry &entry,
                              const PathFinder &find);
/* From one place, or from a list on one line, as a property holds it. */
Destinations readDestinations(const Value &value, const PathFinder &find);

/* Its other names count as "-", since opening them again would give a second place in a file. */
bool namesStandardOutput(std::string_view place);

/* The prefix of Home Assistant's discovery topics, or empty for `false`. */
std::string readDiscoveryPrefix(const Value &value);

/* A destination with the stream's settings filled in. */
struct Route {
    std::string place;
    /* Unset for a file. */
    std::optional<BrokerAddress> broker;
    Publish publish = Publish::Frames;
    std::string credentials;
    std::string clientId;
    std::string homeAssistant;
    bool needsSpool = false;
};

/* Throws if a setting suits none of them. */
std::vector<Route> routesOf(const PostprocessSettings &settings);

} // namespace nnpipe

#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "core/setting.h"

namespace nnpipe {

/* The enumerators are in the order of their spellings in the key table. */
enum class Publish { Frames, Changes, Events };

constexpr int kDefaultSpoolSize = 64;
/* How long the end of a stream waits for a broker. */
constexpr std::chrono::seconds kLongestDelivery(5);

/* One place that results go to. */
struct Destination {
    /* A file, - for standard output, or the URI of a broker or a webhook. */
    std::string place;
    /* Where these are unset, the stream's apply. */
    std::optional<Publish> publish;
    std::optional<std::string> credentials;
    std::optional<std::string> clientId;
    std::optional<std::string> homeAssistant;

    bool operator==(const Destination &) const = default;
};

using Destinations = std::vector<Destination>;

/* Per stream: where results go. */
struct PublishSettings {
    /* The word `none` gives an empty list, to undo a weaker source's. */
    Setting<Destinations> results;
    Setting<Publish> publish;
    Setting<std::string> credentials;
    Setting<std::string> clientId;
    /* The prefix of its discovery topics, or empty. */
    Setting<std::string> homeAssistant;
    /* In seconds. */
    Setting<float> deliveryTimeout;
    Setting<std::string> spool;
    /* In MiB. */
    Setting<int> spoolSize;
    Setting<std::string> streamId;
    Setting<Options> tags;
    Setting<bool> postMessages;

    bool sendsTo(std::string_view place) const
    {
        return std::ranges::count(*results, place, &Destination::place) > 0;
    }

    bool operator==(const PublishSettings &) const = default;
};

} // namespace nnpipe

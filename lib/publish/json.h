#pragma once

#include <string>

#include "core/results.h"

namespace nnpipe {

struct Envelope {
    /* The message's id, if it has one. */
    std::string id;
    /* If false, the message has only the counts and events. */
    bool withPredictions = true;
    bool withTimestamp = true;
};

/* One line of JSON, without its line end. It is the same in every locale. */
std::string toJson(const FrameResults &results, const Envelope &envelope = {});

/* One object, with a member for each. */
std::string toJson(const Attributes &attributes);

std::string toJson(const IntervalCounts &interval, const ZoneSpec &spec);

/* One object, with what only events of this type have. */
std::string detailsAsJson(const Event &event);

/* The stream that such a line is from. Nothing if it is no such line. */
std::optional<std::string> streamOf(const std::string &line);

/* A coordinate as it is published, to a hundredth of a pixel. */
double roundedPixels(float value);

/* As in 2027-01-05T09:30:00.123Z. */
std::string isoTime(std::chrono::system_clock::time_point time);

} // namespace nnpipe

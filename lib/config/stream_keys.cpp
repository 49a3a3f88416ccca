#include "config/stream_keys.h"

#include "base/broker_address.h"
#include "config/key_makers.h"
#include "config/zone_specs.h"

namespace nnpipe {

namespace {

using Type = Key::Type;
using key::choice, key::live, key::ranged, key::text, key::unsetAs, key::userOnly;

constexpr int kLongestFrameSide = 65536;
constexpr double kMinute = 60'000;
constexpr double kDay = 86'400'000;

Rect readArea(const Value &value)
{
    const std::vector<std::string> items = value.asList();
    std::vector<int> numbers;
    for (const std::string &item : items) {
        if (const auto number = parseInteger(item, numbers.size() < 2 ? 0 : 1, kLongestFrameSide))
            numbers.push_back(*number);
    }
    if (items.size() != 4 || numbers.size() != 4)
        value.refuse("x, y, width and height in whole pixels, such as 100,50,640,480.");
    return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

Size readGrid(const Value &value)
{
    constexpr int kMostAlongASide = 16;
    const std::vector<std::string> parts =
        value.kind == Value::Kind::List ? value.items : words(value.asText(), "xX, ");
    const auto count = [&](size_t i) {
        return parts.size() == 2 ? parseInteger(parts[i], 1, kMostAlongASide).value_or(0) : 0;
    };
    if (count(0) == 0 || count(1) == 0)
        value.refuse(
            fmt::format("columns x rows, such as 3x2, with at most {} of each.", kMostAlongASide));
    return {count(0), count(1)};
}

std::string readPlace(const Value &value)
{
    return resolvePath(value.asText(), value.base);
}

std::string readDestination(const Value &value)
{
    if (BrokerAddress::isMeant(value.asText()))
        return BrokerAddress::parse(value.text, value.origin).uri();
    if (value.text.starts_with("mqtt:") || value.text.starts_with("kafka:"))
        throw Error(ErrorKind::Settings,
                    "{}: a broker's address needs two slashes after the colon.", value.origin);
    if (value.text == "none")
        return {};
    return value.text == "-" ? value.text : readPlace(value);
}

template <ZoneKind Kind>
void addZoneKey(const SectionBuilder<PostprocessSettings> &section,
                Setting<std::shared_ptr<const ZoneSpecs>> PostprocessSettings::*member, Key key)
{
    key.flatten = [](const YamlFile &file, const YamlFile::Entry &entry) {
        const auto all = std::make_shared<const ZoneSpecs>(readZoneSpecs(Kind, file, entry));
        return all->list.empty() ? "" : textOf(all);
    };
    section.addWith(member, std::move(key), [](const Key &, const Value &value) {
        return value.text == "none" ? nullptr
                                    : std::make_shared<const ZoneSpecs>(readZoneSpecs(Kind, value));
    });
}

} // namespace

ClassFilter readClassFilter(const Value &value)
{
    ClassFilter filter{value.asList()};
    std::erase(filter.names, "");
    if (filter.names.empty())
        value.refuse("labels or class ids with commas, or all.");
    return filter;
}

void addCoverageKeys(const SectionBuilder<PreprocessSettings> &section)
{
    using S = PreprocessSettings;
    section.add(&S::area,
                text("area", "The only part of the frame to look at: x,y,width,height in pixels"),
                readArea);
    section.add(
        &S::tiles,
        text("tiles",
             "Also run on overlapping tiles, to find small objects: columns x rows, such as 3x2"),
        readGrid);
    section.add(&S::tileOverlap,
                unsetAs(0.2, ranged("tile-overlap", Type::Number, 0, 0.9,
                                    "Fraction of a tile's side that its neighbour sees too")));
    section.add(&S::tilesOnly,
                {"tiles-only",
                 "Leave out the run on the whole image, which finds objects larger than a tile",
                 Type::Flag});
    section.add(&S::regions,
                text("regions", "Run on the earlier detections with these labels or ids, or on "
                                "all, and not on the whole frame"),
                readClassFilter);
    section.add(&S::regionMargin,
                ranged("region-margin", Type::Number, 0, 4,
                       "Added on each side of a region, as a fraction of its box's "
                       "size; if not set, the family's or 0"));
    section.add(&S::regionSquare,
                choice("region-square", {"false", "true"},
                       "Widen each region to a square; if not set, the family's or false"));
    section.add(&S::regionMinSize,
                unsetAs(0, ranged("region-min-size", Type::Integer, 0, kLongestFrameSide,
                                  "Leave out detections with a side of fewer pixels")));
    section.add(&S::maxRegions,
                ranged("max-regions", Type::Integer, 1, 100000,
                       "The most regions to run on for a frame; no limit if not set"));
    section.add(
        &S::regionReuse,
        unsetAs(
            0,
            ranged("region-reuse", Type::Integer, 0, kDay,
                   "Milliseconds for which a track keeps its result before it is run on again")));
}

void addSavingKeys(const SectionBuilder<PreprocessSettings> &section)
{
    using S = PreprocessSettings;
    section.add(&S::fit, {"fit",
                          "Shrink the dynamic sides of the model's input to the frame's shape, so "
                          "that it does not infer on padding",
                          Type::Flag});
    section.add(
        &S::fitStep,
        unsetAs(
            kDefaultFitStep,
            ranged("fit-step", Type::Integer, 1, 1024,
                   "A fitted side is a multiple of this, which is the model's largest stride")));
    section.add(&S::motionGate,
                {"motion-gate", "Keep the last results, and do not infer, while the image is still",
                 Type::Flag});
    section.add(&S::motionThreshold, unsetAs(kDefaultMotionThreshold,
                                             ranged("motion-threshold", Type::Integer, 0, 255,
                                                    "Levels by which the brightness of any small "
                                                    "patch must change to count as motion")));
    section.add(&S::motionRefresh,
                unsetAs(kDefaultMotionRefresh,
                        ranged("motion-refresh", Type::Integer, 1, kDay,
                               "Milliseconds after which a still image is inferred again")));
}

void addSchedulingKeys(const SectionBuilder<InferenceSettings> &section)
{
    using S = InferenceSettings;
    section.add(&S::mode, choice("mode", {"every-frame", "live"},
                                 "Whether video waits for the model, or the model skips frames; "
                                 "auto is live for a live source"));
    section.add(
        &S::maxLatency,
        unsetAs(
            kDefaultMaxLatency,
            ranged("max-latency", Type::Integer, 0, kMinute,
                   "In live mode, the most milliseconds that a frame waits for its own result")));
    section.add(&S::maxBatch,
                ranged("max-batch", Type::Integer, 1, 64,
                       "The most images in one run of a model with a dynamic batch; if "
                       "not set, 8, or 1 where the runtime would compile again"));
    section.add(&S::instances,
                unsetAs(1, ranged("instances", Type::Integer, 1, 15,
                                  "Copies of the model that run at once on different frames, for "
                                  "more frames a second from several cores")));
}

void addTrackingKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::track, {"track", "Give each detection the id of its track", Type::Flag});
    section.add(
        &S::trackThreshold,
        live(ranged("track-threshold", Type::Number, 0, 1,
                    "Lowest score that starts a track; if not set, the "
                    "higher of threshold and the family's, or threshold if zones or lines count")));
    section.add(&S::trackMemory,
                unsetAs(kDefaultTrackMemory,
                        ranged("track-memory", Type::Integer, 0, kMinute,
                               "Milliseconds for which a hidden object keeps its id")));
    section.add(&S::trail, live(unsetAs(0, ranged("trail", Type::Integer, 0, kMinute,
                                                  "Milliseconds of each track's path to draw"))));
    section.add(&S::maxAge, live(ranged("max-age", Type::Integer, 0, kDay,
                                        "In live mode, milliseconds after which a result expires; "
                                        "if not set, 1000, or more for a model that needs it")));
}

void addAnalyticsKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    addZoneKey<ZoneKind::Zone>(
        section, &S::zones,
        live(text("zones",
                  "Areas to count tracks in, as YAML: {desk: [[0,0], [320,0], [320,240]]}")));
    addZoneKey<ZoneKind::Line>(
        section, &S::lines,
        live(text("lines", "Lines to count tracks over, as YAML: {door: [[0,240], [640,240]]}")));
    section.add(
        &S::countsFile,
        userOnly(text("counts-file", "A file that keeps the counts of zones and lines from one run "
                                     "to the next; if not set, each run counts from 0")),
        readPlace);
    section.add(&S::blur,
                key::needingValue(
                    live(text("blur", "Blur the detections with these labels or ids, or all"))),
                readClassFilter);
}

void addPublishingKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(
        &S::results,
        userOnly(text("results", "A file for one JSON line per frame; - for "
                                 "standard output; or mqtt://HOST:PORT/TOPIC or kafka://...")),
        readDestination);
    section.add(&S::publish, choice("publish", {"frames", "changes", "events"},
                                    "Which frames give a message; all if not set"));
    section.add(
        &S::credentials,
        userOnly(text("credentials", "A file with the broker's username, password, ca, certificate "
                                     "and key, as NAME=VALUE lines")),
        readPlace);
    section.add(&S::clientId,
                userOnly(text("client-id",
                              "The client's name at the broker; if not set, one is generated")));
    section.add(&S::deliveryTimeout,
                unsetAs(kDefaultOutageTimeout,
                        ranged("delivery-timeout", Type::Number, 0, kDay / 1000,
                               "Seconds for which a job on a file waits for its broker")));
    section.add(
        &S::spool,
        userOnly(text("spool", "The folder in which events wait for the broker; if not set, "
                               "nnpipe/spool in the user's state folder")),
        readPlace);
    section.add(&S::spoolSize, unsetAs(kDefaultSpoolSize,
                                       ranged("spool-size", Type::Integer, 1, 2048,
                                              "The most MiB that this stream's spool may take")));
    section.add(&S::streamId,
                text("stream-id", "The stream's name in results; the element's name if not set"));
    section.add(&S::tags, {"tags", "Names and values that every message carries", Type::Map});
    section.add(&S::postMessages,
                live({"post-messages", "Post each frame's results on the bus", Type::Flag}));
}

} // namespace nnpipe

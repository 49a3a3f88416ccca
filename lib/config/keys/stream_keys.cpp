/* The keys of nnpostproc that say what is done with a stream's results. */

#include "config/destinations.h"
#include "config/keys/key_makers.h"
#include "config/keys/sections.h"
#include "config/rule_specs.h"
#include "config/zone_specs.h"

namespace nnpipe {

namespace {

using Type = Key::Type;
using key::choice, key::live, key::ranged, key::text, key::unsetAs, key::userOnly;

std::string readPlace(const Value &value)
{
    return resolvePath(value.asText(), value.base);
}

std::string readPlaceOrNone(const Value &value)
{
    return value.asText() == "none" ? "" : readPlace(value);
}

/* A name with no folder is looked for on the PATH. */
std::string readProgram(const Value &value)
{
    return value.asText().find('/') == std::string::npos ? value.text : readPlace(value);
}

Destinations readResults(const Value &value)
{
    return readDestinations(value, readPlace);
}

Key resultsKey()
{
    Key key = userOnly(
        text("results", "A file for one JSON line per frame, or for CSV if it ends in .csv; - for "
                        "standard output; mqtt://HOST:PORT/TOPIC, kafka://... or http://...; or a "
                        "YAML list of these"));
    key.flatten = [](const YamlFile &file, const YamlFile::Entry &entry) {
        const Destinations all = readDestinations(file, entry, &Value::text);
        return all.empty() ? "none" : textOf(all);
    };
    return key;
}

LabelFormat readLabelFormat(const Value &value)
{
    if (value.kind != Value::Kind::Text)
        value.refuse("text. In YAML, put it in quotes, as in \"{label} {score}\".");
    return LabelFormat::parse(value.text, value.origin);
}

std::chrono::milliseconds readInterval(const Value &value)
{
    constexpr std::chrono::hours kWholeDay(24);
    const std::chrono::milliseconds length = value.asDuration(kWholeDay);
    if (length < std::chrono::seconds(1) || (kWholeDay % length).count() != 0)
        value.refuse("a time of at least 1 s that divides a day, such as 15min, 1h or 24h.");
    return length;
}

template <ZoneKind Kind>
ZoneSpecs readZonesOf(const YamlFile &file, const YamlFile::Entry &entry)
{
    return readZoneSpecs(Kind, file, entry);
}

/* For a mapping, which a property holds as one line of YAML. An empty one is the same as none. */
template <auto Read, typename Spec, typename Owner>
void addNestedKey(const SectionBuilder<PostprocessSettings> &section,
                  Setting<std::shared_ptr<const Spec>> Owner::*member, Key key)
{
    key.flatten = [](const YamlFile &file, const YamlFile::Entry &entry) {
        return entry.node.size() == 0 ? ""
                                      : textOf(std::make_shared<const Spec>(Read(file, entry)));
    };
    section.addWith(member, live(std::move(key)), [](const Key &, const Value &value) {
        if (value.asText() == "none")
            return std::shared_ptr<const Spec>();
        const YamlFile file = YamlFile::ofText(value.text, value.origin, "value");
        return std::make_shared<const Spec>(Read(file, file.root()));
    });
}

} // namespace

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
    section.add(&S::appearanceMemory,
                ranged("appearance-memory", Type::Integer, 0, kDay,
                       "Milliseconds for which a lost object can be known again by its appearance; "
                       "if not set, 30000, or track-memory for one that has left the frame"));
    section.add(&S::trail, live(unsetAs(0, ranged("trail", Type::Integer, 0, kMinute,
                                                  "Milliseconds of each track's path to draw"))));
    section.add(&S::maxAge, live(ranged("max-age", Type::Integer, 0, kDay,
                                        "In live mode, milliseconds after which a result expires; "
                                        "if not set, 1000, or more for a model that needs it")));
}

void addResultKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::script,
                userOnly(text("script", "A Python file whose process(frame) gets each frame's "
                                        "results, and may change them")),
                readPlaceOrNone);
    section.add(
        &S::python,
        userOnly(text("python", "The interpreter for a script or decoder in Python; "
                                "if not set, the first python3 on the PATH that has NumPy")),
        readProgram);
    section.add(&S::codeTimeout,
                ranged("code-timeout", Type::Number, 0.01, kDay / 1000,
                       "Seconds for which a script or your own decoder may work on one frame; if "
                       "not set, 30, or 4 for a live source"));
    section.add(&S::gallery,
                userOnly(text("gallery", "A folder with a subfolder of example pictures for each "
                                         "name, which embeddings are matched against")),
                readPlaceOrNone);
    section.add(&S::textVotes,
                live(unsetAs(kDefaultTextVotes,
                             ranged("text-votes", Type::Integer, 1, 1000,
                                    "How many of the latest readings along a track choose its "
                                    "text"))));
}

void addAnalyticsKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    addNestedKey<readZonesOf<ZoneKind::Ignored>>(
        section, &S::ignore,
        text("ignore",
             "Areas whose detections are left out, as YAML: {tree: [[0,0], [90,0], [90,90]]}"));
    addNestedKey<readClassLimits>(section, &S::limits,
                                  text("limits", "A threshold and sizes for each class, as YAML: "
                                                 "{car: {threshold: 0.6, min-width: 40}}"));
    addNestedKey<readZonesOf<ZoneKind::Zone>>(
        section, &S::zones,
        text("zones", "Areas to count tracks in, as YAML: {desk: [[0,0], [320,0], [320,240]]}"));
    addNestedKey<readZonesOf<ZoneKind::Line>>(
        section, &S::lines,
        text("lines", "Lines to count tracks over, as YAML: {door: [[0,240], [640,240]]}"));
    addNestedKey<readGroundSpec>(
        section, &S::ground,
        text("ground",
             "Four points on the ground and their distances, for positions and speeds, as "
             "YAML: {points: [...], size: [3.5, 12]}"));
    section.add(&S::interval,
                live(text("interval", "Report the counts of zones and lines for each interval of "
                                      "this length, such as 1h")),
                readInterval);
    section.add(
        &S::countsFile,
        userOnly(text("counts-file", "A file that keeps the counts of zones and lines from one run "
                                     "to the next; if not set, each run counts from 0")),
        readPlace);
    section.add(&S::blur,
                key::needingValue(
                    live(text("blur", "Blur the detections with these labels or ids, or all"))),
                readClassFilter);
    section.add(&S::blurThreshold,
                live(ranged("blur-threshold", Type::Number, 0, 1,
                            "With blur, also hide its classes from this score on, without "
                            "reporting them. It cannot make fewer be blurred")));
}

void addDrawingKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::draw, live(choice("draw", {"false", "true"},
                                      "Draw the results on the frame; auto draws if this is the "
                                      "last nnpostproc")));
    section.add(&S::opacity, live(unsetAs(kDefaultOpacity, ranged("opacity", Type::Number, 0, 1,
                                                                  "Opacity of masks"))));
    section.add(&S::textSize, live(ranged("text-size", Type::Integer, 0, 256,
                                          "Height of text in pixels, or 0 for none; if not set, by "
                                          "the size of the frame and the box")));
    section.add(&S::lineWidth,
                live(ranged("line-width", Type::Integer, 0, 64,
                            "Width of boxes, limbs and trails in pixels, or 0 for none; if not "
                            "set, by the size of the text and the box")));
    section.add(&S::colorBy, live(choice("color-by", {"class", "track"},
                                         "What gives a detection its colour; class if not set")));
    section.add(
        &S::labelFormat,
        live(text("label-format",
                  "A detection's label, from {label}, {class_id}, {id}, "
                  "{score}, {model}, {nested}, {text}, {attributes}, {speed} and {kmh}; or none")),
        readLabelFormat);
    section.add(
        &S::keepTensors,
        live({"keep-tensors",
              "Leave the model's outputs on each frame, for the application to read", Type::Flag}));
}

void addPublishingKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::results, resultsKey(), readResults);
    section.add(&S::publish, choice("publish", {"frames", "changes", "events"},
                                    "Which frames give a message; all if not set"));
    section.add(
        &S::credentials,
        userOnly(text("credentials", "A file with the username, password, token, ca, certificate "
                                     "and key for a broker or webhook, as NAME=VALUE lines")),
        readPlace);
    section.add(&S::clientId,
                userOnly(text("client-id",
                              "The client's name at the broker; if not set, one is generated")));
    section.add(&S::homeAssistant,
                userOnly(text("home-assistant", "Announce the counts to Home Assistant through "
                                                "MQTT: true, or its discovery prefix")),
                readDiscoveryPrefix);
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

#include "app/config/overrides.h"

#include <algorithm>

#include "app/config/paths.h"
#include "base/text.h"
#include "base/url.h"
#include "config/destinations.h"
#include "config/setting_text.h"
#include "core/results.h"

namespace nnpipe::app {

namespace {

bool namesOneOf(const Key &key, std::initializer_list<std::string_view> names)
{
    return std::ranges::count(names, key.name) > 0;
}

/* It also finds a file of credentials, which exists already. */
std::string findPlaceForResults(const Value &value)
{
    return value.origin.ends_with("credentials") ? findPath(value) : findPlaceFor(value);
}

EventFilter readEventFilter(const Value &value)
{
    if (value.kind == Value::Kind::Text && isSwitchWord(value.text))
        return {value.asFlag() ? std::vector<std::string>{"all"} : std::vector<std::string>(),
                value.origin};
    return {value.asList(), value.origin};
}

/* An input's `blur` adds to the top level's, so that no class becomes visible. */
void addBlur(Value &own, const Value &shared)
{
    if (own.text == "none" || shared.text == "none")
        return;
    own.items = own.asList();
    own.kind = Value::Kind::List;
    std::ranges::copy(shared.asList(), std::back_inserter(own.items));
}

SaveConfig readSave(Document document, const YamlFile::Entry &entry)
{
    /* The video before an event is kept in memory. */
    constexpr std::chrono::seconds kLongestReach(120);
    SaveConfig save;
    const auto readFolder = [&](const Value &value) {
        save.folder = {findPlaceFor(value), value.origin};
    };
    KeyReader reader(document);
    reader.on("folder", readFolder);
    reader.on("snapshot", [&](const Value &value) { save.snapshots = readEventFilter(value); });
    reader.on("clip", [&](const Value &value) { save.clips = readEventFilter(value); });
    reader.on("before", [&](const Value &value) { save.before = value.asDuration(kLongestReach); });
    reader.on("after", [&](const Value &value) { save.after = value.asDuration(kLongestReach); });
    reader.onInteger("max-size", save.mostMebibytes, 1, INT_MAX);
    reader.onInteger("bitrate", save.bitsPerSecond, 1000, 50'000'000);
    reader.on("clip-video", [&](const Value &value) {
        save.originalClips = {value.asChoice({"annotated", "original"}) == 1, value.origin};
    });
    if (entry.node.IsScalar())
        readFolder(document.file.valueOf(entry));
    else if (!reader.read(entry, "'save'"))
        return save;
    if (save.folder->empty())
        throw Error(ErrorKind::Settings,
                    "{}: 'save' names no folder. Add one, as in 'folder: events'.", entry.place);
    return save;
}

RecordConfig readRecord(Document document, const YamlFile::Entry &entry)
{
    RecordConfig record;
    const auto readFolder = [&](const Value &value) {
        if (isSwitchWord(value.asText()))
            value.refuse("a folder, such as recordings.");
        record.folder = {findPlaceFor(value), value.origin};
    };
    KeyReader reader(document);
    reader.on("folder", readFolder);
    reader.on("segment", [&](const Value &value) {
        record.segment = value.asDuration(std::chrono::hours(1));
        if (record.segment < std::chrono::seconds(1))
            value.refuse("a time of at least 1 s.");
    });
    reader.onInteger("max-size", record.mostMebibytes, 1, INT_MAX);
    if (entry.node.IsScalar())
        readFolder(document.file.valueOf(entry));
    else if (!reader.read(entry, "'record'"))
        return record;
    if (record.folder->empty())
        throw Error(ErrorKind::Settings,
                    "{}: 'record' names no folder. Add one, as in 'folder: recordings'.",
                    entry.place);
    return record;
}

/* People know a server by the address that OpenAI's clients take, which ends in /v1. */
std::string readChatUrl(const Value &value)
{
    const std::string scheme = schemeOf(value.asText());
    const std::optional<std::string> path = pathOfUrl(value.text);
    if ((scheme != "http" && scheme != "https") || !path ||
        withoutSecrets(value.text) != value.text)
        throw Error(ErrorKind::Settings,
                    "{}: give an address such as http://127.0.0.1:8000/v1, with no password or "
                    "query. A key goes into the file that 'key-file' names.",
                    value.origin);
    std::string url = value.text.substr(0, value.text.find_last_not_of('/') + 1);
    if (url.ends_with("/chat/completions"))
        return url;
    return url + (path->size() <= 1 ? "/v1" : "") + "/chat/completions";
}

AskConfig readAsk(Document document, const YamlFile::Entry &entry)
{
    AskConfig ask;
    KeyReader reader(document);
    reader.on("url", [&](const Value &value) { ask.url = {readChatUrl(value), value.origin}; });
    reader.on("model", [&](const Value &value) { ask.model = value.asText(); });
    reader.on("question", [&](const Value &value) { ask.question = value.asText(); });
    reader.on("events", [&](const Value &value) { ask.events = readEventFilter(value); });
    reader.on("key-file", [&](const Value &value) { ask.keyFile = findPath(value); });
    reader.on("timeout", [&](const Value &value) {
        ask.timeout = value.asDuration(std::chrono::hours(1));
        if (ask.timeout.count() == 0)
            value.refuse("a time above 0.");
    });
    reader.onInteger("max-tokens", ask.maxTokens, 1, 8192);
    if (reader.read(entry, "'ask'") && (!ask.url || ask.model.empty() || ask.question.empty()))
        throw Error(ErrorKind::Settings, "{}: 'ask' needs a url, a model and a question. Add them.",
                    entry.place);
    return ask;
}

} // namespace

PropertyOverride overrideOf(const Key &key, Value value)
{
    const auto find = [&](const std::string &text) {
        return findPath({.text = text, .base = value.base}).string();
    };
    const bool plain = value.kind == Value::Kind::Text && !value.text.empty() &&
                       canonicalSpelling(value.text) != "auto";
    if (plain && namesOneOf(key, {"results"}) && value.text != "none")
        value.text = textOf(readDestinations(value, findPlaceForResults));
    else if (plain && namesOneOf(key, {"spool", "counts-file"}) && value.text != "none")
        value.text = findPlaceFor(value);
    else if (plain && (namesOneOf(key, {"gallery"})
                           ? isDirectory(find(value.text))
                           : namesOneOf(key, {"labels", "anchors", "delegate", "credentials",
                                              "script", "decoder", "python"}) &&
                                 isFile(find(value.text))))
        value.text = find(value.text);
    for (auto &[option, text] : value.entries) {
        if (namesOneOf(key, {"options"}) && isPathOption(option))
            text = find(text);
    }
    value.base.clear();
    return {&key, std::move(value)};
}

void listenToStreamKeys(Document document, KeyReader &reader, StreamConfig &stream, Reach reach)
{
    std::vector<const char *> names = {
        "results",   "publish",   "credentials",      "spool",         "spool-size", "tags",
        "blur",      "client-id", "delivery-timeout", "script",        "python",     "code-timeout",
        "threshold", "limits",    "interval",         "home-assistant"};
    if (reach == Reach::OneStream)
        names.insert(names.end(), {"zones", "lines", "counts-file", "ignore", "ground"});
    for (const char *name : names) {
        reader.onEntry(name, [document, &stream, &key = *findKey(name)](const auto &entry) {
            const PropertyOverride propertyOverride =
                overrideOf(key, key.valueIn(document.file, entry));
            Description trial;
            key.assign(trial, propertyOverride.value);
            stream.overrides.push_back(propertyOverride);
        });
    }
    reader.onEntry("save", [document, &stream](const YamlFile::Entry &entry) {
        stream.save = readSave(document, entry);
    });
    reader.onEntry("record", [document, &stream](const YamlFile::Entry &entry) {
        stream.record = readRecord(document, entry);
    });
    reader.onEntry("ask", [document, &stream](const YamlFile::Entry &entry) {
        stream.ask = readAsk(document, entry);
    });
}

void refuseStreamKeys(KeyReader &reader)
{
    for (const char *name : {"zones", "lines", "ignore", "limits", "ground", "blur", "script"})
        reader.refuse(name, "Move it into the input or the model.");
}

void inherit(StreamConfig &stream, const StreamConfig &shared)
{
    for (const PropertyOverride &propertyOverride : shared.overrides) {
        const auto own =
            std::ranges::find(stream.overrides, propertyOverride.key, &PropertyOverride::key);
        if (own == stream.overrides.end())
            stream.overrides.push_back(propertyOverride);
        else if (namesOneOf(*propertyOverride.key, {"blur"}))
            addBlur(own->value, propertyOverride.value);
        else
            own->value.entries.insert(propertyOverride.value.entries.begin(),
                                      propertyOverride.value.entries.end());
    }
    stream.sharedThreshold = shared.describe().postprocess.threshold.valueOr(1);
    if (!stream.save)
        stream.save = shared.save;
    if (!stream.ask)
        stream.ask = shared.ask;
    if (!stream.record)
        stream.record = shared.record;
}

Description StreamConfig::describe() const
{
    Description description;
    for (const PropertyOverride &propertyOverride : overrides)
        propertyOverride.key->assign(description, propertyOverride.value);
    return description;
}

bool EventFilter::matches(const Event &event) const
{
    return std::ranges::any_of(names, [&](const std::string &name) {
        /* The end of an interval shows nothing, so it has to be asked for. */
        return (event.type != EventType::Interval && (name == "all" || name == event.place)) ||
               toLower(name) == kEventTypeNames.at(static_cast<size_t>(event.type));
    });
}

} // namespace nnpipe::app

#include "app/config/key_reader.h"

#include <algorithm>

#include "base/text.h"
#include "config/keys.h"

namespace nnpipe::app {

namespace {

/* As `person` does in {blur: car, person}. With a colon, it is a key that lacks a space. */
bool continuesList(const YamlFile::Entry &unknown, const YamlFile::Entry &before)
{
    return unknown.node.IsNull() && unknown.name.find(':') == std::string::npos &&
           before.node.IsScalar() && (unknown.place == before.place || before.name == "blur");
}

} // namespace

void KeyReader::onEntry(const std::string &key, std::function<void(const YamlFile::Entry &)> read)
{
    keys_.push_back(key);
    readers_.push_back(std::move(read));
}

void KeyReader::on(const std::string &key, std::function<void(const Value &)> read)
{
    onEntry(key, [&file = document_.file, take = std::move(read)](const YamlFile::Entry &entry) {
        take(file.valueOf(entry));
    });
}

void KeyReader::onText(const std::string &key, Setting<std::string> &setting)
{
    on(key, [&](const Value &value) {
        if (!value.asText().empty())
            setting = {value.text, value.origin};
    });
}

void KeyReader::onInteger(const std::string &key, Setting<int> &setting, int least, int most)
{
    on(key, [&setting, least, most](const Value &value) {
        setting = {value.asInteger(least, most), value.origin};
    });
}

void KeyReader::onInteger(const std::string &key, int &number, int least, int most)
{
    on(key, [&number, least, most](const Value &value) { number = value.asInteger(least, most); });
}

void KeyReader::onFlag(const std::string &key, bool &flag)
{
    on(key, [&](const Value &value) { flag = value.asFlag(); });
}

void KeyReader::refuse(const std::string &key, const std::string &remedy)
{
    refused_[key] = remedy;
}

bool KeyReader::read(const YamlFile::Entry &mapping, const std::string &owner) const
{
    /* Spelling suggestions are slow, and no real config has this many unknown keys. */
    constexpr size_t kMostKeys = 256;
    Diagnostics &diagnostics = document_.diagnostics;
    const size_t errors = diagnostics.errors();
    diagnostics.attempt([&] {
        const std::vector<YamlFile::Entry> entries = document_.file.entriesOf(mapping);
        if (entries.size() > kMostKeys)
            throw Error(ErrorKind::Settings,
                        "{}: {} has more than {} keys. Check that this is the right file.",
                        mapping.place, owner, kMostKeys);
        read(entries, owner);
    });
    return diagnostics.errors() == errors;
}

bool KeyReader::read(const std::vector<YamlFile::Entry> &entries, const std::string &owner) const
{
    Diagnostics &diagnostics = document_.diagnostics;
    const size_t errors = diagnostics.errors();
    const YamlFile::Entry *lastKnown = nullptr;
    for (const YamlFile::Entry &entry : entries) {
        const auto key = std::ranges::find(keys_, canonicalSpelling(entry.name), canonicalSpelling);
        if (const auto refused = refused_.find(canonicalSpelling(entry.name));
            refused != refused_.end())
            diagnostics.error(fmt::format("{}: '{}' cannot stand in {}. {}", entry.place,
                                          entry.name, owner, refused->second));
        else if (key == keys_.end() && lastKnown && continuesList(entry, *lastKnown))
            diagnostics.error(fmt::format("{}: between braces, '{}' is read as a key, and not as a "
                                          "part of '{}'. Put the list in square brackets.",
                                          entry.place, entry.name, lastKnown->name));
        else if (key == keys_.end())
            reportUnknown(entry, owner);
        /* A key with no value is ignored, but an empty `blur` is refused. */
        else if (!entry.node.IsNull() || *key == "blur")
            diagnostics.attempt([&] { readers_[key - keys_.begin()](entry); });
        if (key != keys_.end())
            lastKnown = &entry;
    }
    return diagnostics.errors() == errors;
}

/* TI's apps pass over keys that they do not know, so only a likely mistake is an error. */
void KeyReader::reportUnknown(const YamlFile::Entry &entry, const std::string &owner) const
{
    constexpr size_t kMostToList = 24;
    const bool holdsAnchors = document_.file.hasAnchor(entry) && entry.node.IsMap();
    if (holdsAnchors || entry.name.starts_with("x-") || entry.name.starts_with('.'))
        return;

    const std::string found =
        fmt::format("{}: unknown key '{}' in {}", entry.place, entry.name, owner);
    std::vector<std::string> spellings;
    std::ranges::transform(keys_, std::back_inserter(spellings), canonicalSpelling);
    const size_t colon = entry.name.find(':');
    const char *remedy = findKey(entry.name)
                             ? "It is a setting of a model, so put it there."
                             : "Remove it, or use a property of one of the three elements.";
    if (canonicalSpelling(entry.name) == "blur-threshold")
        document_.diagnostics.error(fmt::format("{}. {}", found, remedy));
    else if (const auto near =
                 nearestSpelling(canonicalSpelling(entry.name.substr(0, colon)), spellings))
        document_.diagnostics.error(
            fmt::format("{}. Did you mean '{}'{}?", found,
                        keys_[std::ranges::find(spellings, *near) - spellings.begin()],
                        colon == std::string::npos ? "" : ", with a space after the colon"));
    else if (entry.node.IsScalar() && isYamlName(entry.node.Scalar()))
        document_.diagnostics.error(fmt::format(
            "{}, so {} would not be read. Copy its settings here, or name a model's description "
            "as its model_path.",
            found, entry.node.Scalar()));
    else if (containsAny(toLower(entry.name), {"blur"}) ||
             (entry.node.IsMap() && containsAny(toLower(YAML::Dump(entry.node)), {"blur:"})))
        document_.diagnostics.error(
            fmt::format("{}, so nothing would be blurred. Write 'blur: CLASS' "
                        "at the top, in an input or in a model.",
                        found));
    else
        document_.diagnostics.warning(fmt::format(
            "{}, which is ignored. {}", found,
            keys_.size() > kMostToList ? remedy : "The keys are: " + join(keys_) + "."));
}

} // namespace nnpipe::app

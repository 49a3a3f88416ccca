#include "config/keys.h"

#include <array>

#include "base/error.h"
#include "config/keys/sections.h"

namespace nnpipe {

std::string readName(const Value &value)
{
    return canonicalSpelling(value.asText());
}

ClassFilter readClassFilter(const Value &value)
{
    ClassFilter filter{value.asList()};
    std::erase(filter.names, "");
    if (filter.names.empty())
        value.refuse("labels or class ids with commas, or all.");
    return filter;
}

const char *nameOf(Section section)
{
    static constexpr std::array kNames = {"preprocess", "inference", "postprocess"};
    return kNames.at(static_cast<size_t>(section));
}

Value Key::valueIn(const YamlFile &file, const YamlFile::Entry &entry) const
{
    if (!flatten || entry.node.IsNull() || entry.node.IsScalar())
        return file.valueOf(entry);
    return {.text = flatten(file, entry),
            .origin = fmt::format("{}: {}", entry.place, entry.name),
            .base = file.folder()};
}

void Key::assign(Description &description, const Value &value) const
{
    if (value.kind != Value::Kind::Text ||
        (!value.text.empty() && canonicalSpelling(value.text) != "auto"))
        parse(description, *this, value);
    /* Whoever writes this key relies on it, and an unset variable in a template leaves it empty. */
    else if (needsValue)
        throw Error(
            ErrorKind::Settings,
            "{}: {} would hide nothing. Name the classes to hide, or write 'all' or 'none'.",
            value.origin, value.text.empty() ? "an empty value" : "'auto'");
}

const std::vector<Key> &allKeys()
{
    static const std::vector<Key> kKeys = [] {
        std::vector<Key> keys;
        addPreprocessKeys(keys);
        addInferenceKeys(keys);
        const SectionBuilder<PostprocessSettings> postprocess{keys, Section::Postprocess,
                                                              &Description::postprocess};
        addDecodingKeys(postprocess);
        addHeadKeys(postprocess);
        addTrackingKeys(postprocess);
        addResultKeys(postprocess);
        addAnalyticsKeys(postprocess);
        addDrawingKeys(postprocess);
        addPublishingKeys(postprocess);
        return keys;
    }();
    return kKeys;
}

const Key *findKey(std::string_view name)
{
    const std::string spelling = canonicalSpelling(name);
    for (const Key &key : allKeys()) {
        if (key.name == spelling || (key.alias && key.alias == spelling))
            return &key;
    }
    return nullptr;
}

Description layered(Description stronger, const Description &weaker)
{
    /* A setting also overrides those that say the same thing in another way. */
    const PreprocessSettings own = stronger.preprocess;
    for (const Key &key : allKeys())
        key.inherit(stronger, weaker);
    PreprocessSettings &merged = stronger.preprocess;
    if (own.pad && !own.padColor)
        merged.padColor = {};
    if (own.normalize) {
        merged.mean = own.mean;
        merged.scale = own.scale;
    } else if (own.mean || own.scale) {
        merged.normalize = {};
    }
    if (own.size && !own.shortSide)
        merged.shortSide = {};
    return stronger;
}

} // namespace nnpipe

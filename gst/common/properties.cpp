#include "gst/common/properties.h"

#include "base/error.h"
#include "base/text.h"
#include "config/description_file.h"
#include "gst/common/handles.h"

namespace nnpipe {

namespace {

constexpr guint kConfigId = Properties::kFirstId;
constexpr int kNotSet = -1;

guint idOf(const Key &key)
{
    return kConfigId + 1 + static_cast<guint>(&key - allKeys().data());
}

const Key &keyOf(guint id)
{
    return allKeys().at(id - kConfigId - 1);
}

GType registerChoices(const Key &key)
{
    std::string name = "GstNnpipe";
    for (const std::string &word : split(key.name, '-'))
        name += g_ascii_toupper(word[0]) + word.substr(1);

    /* GLib keeps the table for the life of the process. */
    auto *values = g_new0(GEnumValue, key.choices.size() + 2);
    values[0] = {kNotSet, "Not set here", "auto"};
    for (size_t i = 0; i < key.choices.size(); i++) {
        const char *choice = g_intern_string(key.choices[i].c_str());
        values[i + 1] = {static_cast<int>(i), choice, choice};
    }
    return g_enum_register_static(name.c_str(), values); // NOLINT(clang-analyzer-unix.Malloc)
}

/* A number's own range reaches down to -1, so the real one is said in words. */
const char *blurbOf(const Key &key)
{
    std::string blurb = key.help;
    if (key.most > key.least)
        blurb += fmt::format(". {} {} to {}", key.type == Key::Type::Text ? "Each is from" : "From",
                             key.least, key.most);
    if (key.type == Key::Type::Integer || key.type == Key::Type::Number)
        blurb += ", or -1 for not set";
    return g_intern_string(blurb.c_str());
}

GParamSpec *specOf(const Key &key)
{
    const char *blurb = blurbOf(key);
    const auto flags =
        static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                                 (key.live ? GST_PARAM_MUTABLE_PLAYING : GST_PARAM_MUTABLE_READY));
    switch (key.type) {
    case Key::Type::Choice:
        return g_param_spec_enum(key.name, key.name, blurb, registerChoices(key),
                                 static_cast<int>(key.unset), flags);
    case Key::Type::Integer:
        return g_param_spec_int(key.name, key.name, blurb, kNotSet, static_cast<int>(key.most),
                                static_cast<int>(key.unset), flags);
    case Key::Type::Number:
        return g_param_spec_double(key.name, key.name, blurb, kNotSet, key.most, key.unset, flags);
    case Key::Type::Flag:
        return g_param_spec_boolean(key.name, key.name, blurb, FALSE, flags);
    case Key::Type::Map:
        return g_param_spec_boxed(key.name, key.name, blurb, GST_TYPE_STRUCTURE, flags);
    case Key::Type::Text:
        break;
    }
    return g_param_spec_string(key.name, key.name, blurb, nullptr, flags);
}

/* As it would be written in a file. Empty for "not set". */
std::string textOf(const GValue *value)
{
    if (G_VALUE_HOLDS_STRING(value))
        return g_value_get_string(value) ? g_value_get_string(value) : "";
    if (G_VALUE_HOLDS_DOUBLE(value))
        return fmt::format("{}", g_value_get_double(value));
    const StringPtr text(gst_value_serialize(value));
    return text ? text.get() : "";
}

Value valueOf(const Key &key, const GValue *stored)
{
    Value value;
    if (key.type == Key::Type::Choice) {
        const int choice = g_value_get_enum(stored);
        value.text = choice == kNotSet ? "" : key.choices.at(choice);
    } else if (key.type != Key::Type::Map) {
        value.text = textOf(stored);
        if (key.type != Key::Type::Text && value.text == "-1")
            value.text.clear();
    } else if (const GstStructure *options = gst_value_get_structure(stored)) {
        value.kind = Value::Kind::Map;
        for (int i = 0; i < gst_structure_n_fields(options); i++) {
            const char *name = gst_structure_nth_field_name(options, i);
            value.entries[name] = textOf(gst_structure_get_value(options, name));
        }
    }
    return value;
}

} // namespace

void Properties::install(GObjectClass *objectClass, Section section)
{
    g_object_class_install_property(
        objectClass, kConfigId,
        specOf({"config", "A YAML file in the format of a model description, from which this "
                          "element takes its own section"}));
    for (const Key &key : allKeys()) {
        if (key.section == section)
            g_object_class_install_property(objectClass, idOf(key), specOf(key));
    }
}

void Properties::set(guint id, const GValue *value)
{
    const std::lock_guard lock(mutex_);
    if (id != kConfigId && keyOf(id).live && !before_.contains(id)) {
        StoredValue &before = before_[id];
        if (values_.contains(id))
            store(before, &values_[id].value);
    }
    store(values_[id], value);
}

void Properties::store(StoredValue &stored, const GValue *value)
{
    g_value_unset(&stored.value);
    g_value_copy(value, g_value_init(&stored.value, G_VALUE_TYPE(value)));
}

void Properties::get(guint id, GValue *value, GParamSpec *spec) const
{
    const std::lock_guard lock(mutex_);
    const auto stored = values_.find(id);
    if (stored == values_.end())
        g_param_value_set_default(spec, value);
    else
        g_value_copy(&stored->second.value, value);
}

std::string Properties::text(const char *name) const
{
    const std::lock_guard lock(mutex_);
    const auto stored = values_.find(idOf(*findKey(name)));
    return stored == values_.end() ? "" : textOf(&stored->second.value);
}

void Properties::replaceText(const char *name, const std::string &expected, const std::string &text)
{
    const std::lock_guard lock(mutex_);
    const auto stored = values_.find(idOf(*findKey(name)));
    if (stored != values_.end() && textOf(&stored->second.value) == expected)
        g_value_set_string(&stored->second.value, text.empty() ? nullptr : text.c_str());
}

Description Properties::resolve(const std::string &elementName)
{
    const std::lock_guard lock(mutex_);
    elementName_ = elementName;
    before_.clear();

    fixed_ = parse(false);
    if (const auto config = values_.find(kConfigId); config != values_.end()) {
        const std::string file = textOf(&config->second.value);
        if (!file.empty())
            fixed_ = layered(fixed_, readConfig(resolvePath(file, {}), section_));
    }
    return layered(parse(true), fixed_);
}

std::optional<Description> Properties::takeChange(std::vector<std::string> &refusals)
{
    const std::lock_guard lock(mutex_);
    if (before_.empty())
        return std::nullopt;
    for (const auto &[id, before] : before_) {
        try {
            Description trial;
            assign(trial, id);
        } catch (const Error &error) {
            refusals.emplace_back(error.what());
            if (G_IS_VALUE(&before.value))
                store(values_[id], &before.value);
            else
                values_.erase(id);
        }
    }
    before_.clear();
    return layered(parse(true), fixed_);
}

Description Properties::parse(bool live) const
{
    Description description;
    for (const auto &[id, stored] : values_) {
        if (id != kConfigId && keyOf(id).live == live)
            assign(description, id);
    }
    return description;
}

void Properties::assign(Description &description, guint id) const
{
    const Key &key = keyOf(id);
    const GValue *stored = &values_.at(id).value;
    if (G_VALUE_HOLDS_STRING(stored) && !g_value_get_string(stored))
        return;
    Value value = valueOf(key, stored);
    value.origin = fmt::format("{} property '{}'", elementName_, key.name);
    key.assign(description, value);
}

} // namespace nnpipe

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/description.h"
#include "config/yaml_file.h"

namespace nnpipe {

/* The element that a key belongs to. */
enum class Section { Preprocess, Inference, Postprocess };

const char *nameOf(Section section);

/* One setting. The YAML reader and the elements' properties are both made from these. */
struct Key {
    enum class Type { Text, Choice, Integer, Number, Flag, Map };

    const char *name;
    const char *help;
    Type type = Type::Text;
    std::vector<std::string> choices;
    double least = 0;
    double most = 0;
    /* How many numbers a list must have, or 0. */
    size_t count = 0;
    /* What a number or a choice reads as while its property is not set. */
    double unset = -1;

    Section section = Section::Preprocess;
    /* In a file it stands at the top, not under its section. */
    bool topLevel = false;
    /* A change applies from the next frame, not from the next start. */
    bool live = false;
    /* It names an output, a credential or code, which a file beside a model may not do. */
    bool userOnly = false;
    /* Privacy depends on it, so an empty value is an error and not the same as none. */
    bool needsValue = false;
    /* Another spelling that a file may use, or null. */
    const char *alias = nullptr;

    /* For a value that is nested in a file: checks it line by line, and gives it as one line. */
    std::string (*flatten)(const YamlFile &, const YamlFile::Entry &) = nullptr;
    std::function<void(Description &, const Key &, const Value &)> parse;
    std::function<void(Description &, const Description &)> inherit;
    std::function<bool(const Description &, const Description &)> isSame;
    /* The value as it would be written, if it is set. A long one is shortened. */
    std::function<Setting<std::string>(const Description &, const Key &)> format;

    Setting<std::string> show(const Description &description) const
    {
        return format(description, *this);
    }

    Value valueIn(const YamlFile &file, const YamlFile::Entry &entry) const;

    /* Reads the value into the description. The word `auto` leaves the key unset. */
    void assign(Description &description, const Value &value) const;
};

const std::vector<Key> &allKeys();

/* Null if there is none. Case, and hyphen or underscore, do not matter. */
const Key *findKey(std::string_view name);

/* Each setting from `stronger` where that has it, and otherwise from `weaker`. */
Description layered(Description stronger, const Description &weaker);

} // namespace nnpipe

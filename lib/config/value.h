#pragma once

#include <string>
#include <vector>

#include "config/description.h"

namespace nnpipe {

/* Of a model's input, in pixels. */
constexpr int kLongestSide = 8192;

/*
 * A value as the user wrote it, in a YAML file or an element's property. Both are read by the
 * same conversions, which throw an Error that starts with the origin.
 */
struct Value {
    /* A table is a list of lists. Each of its items is one of those, joined with commas. */
    enum class Kind { Text, List, Table, Map };

    Kind kind = Kind::Text;
    std::string text;
    std::vector<std::string> items;
    Options entries;
    /* As in "model.yaml:7: threshold". */
    std::string origin;
    /* The folder that a relative path starts from. */
    Path base;

    const std::string &asText() const;
    /* A YAML list, or text with commas. */
    std::vector<std::string> asList() const;
    double asNumber(double least, double most) const;
    int asInteger(int least, int most) const;
    std::vector<int> asIntegers(int least, int most) const;
    /* Any number of them if `count` is 0. */
    std::vector<float> asNumbers(double least, double most, size_t count) const;
    /* The index of one of the spellings. */
    int asChoice(const std::vector<std::string> &choices) const;
    bool asFlag() const;
    /* Seconds, unless it ends in ms, s, min or h. */
    std::chrono::milliseconds asDuration(std::chrono::seconds most) const;
    Size asSize() const;
    PerChannel asPerChannel() const;
    Options asOptions() const;

    [[noreturn]] void refuse(const std::string &wanted) const;
};

/* `text` as a path from `base`, with a leading ~/ for the home folder. */
Path resolvePath(const std::string &text, const Path &base);

/* Whether this key of a backend's options names a file or folder. */
bool isPathOption(const std::string &key);

} // namespace nnpipe

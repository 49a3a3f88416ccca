#include "core/class_filter.h"

#include <algorithm>
#include <climits>

#include <fmt/core.h>

#include "base/text.h"
#include "core/labels.h"

namespace nnpipe {

namespace {

bool isAll(const std::string &name)
{
    return name == "*" || toLower(name) == "all";
}

/* ImageNet's labels list synonyms with commas, which cannot be written in a property. */
bool isNamed(const std::string &label, const std::string &name)
{
    const std::string wanted = canonicalSpelling(name);
    const std::string spelt = canonicalSpelling(label);
    return spelt == wanted || spelt.starts_with(wanted + ",");
}

} // namespace

bool ClassFilter::matches(int classId, const std::string &label) const
{
    return std::ranges::any_of(names, [&](const std::string &name) {
        return isAll(name) || isNamed(label, name) || parseInteger(name, 0, INT_MAX) == classId;
    });
}

bool ClassFilter::canMatch(const Labels *labels) const
{
    return std::ranges::any_of(names, [&](const std::string &name) {
        const auto named = [&](const std::string &label) { return isNamed(label, name); };
        return isAll(name) || parseInteger(name, 0, INT_MAX) ||
               (labels && std::ranges::any_of(labels->names, named));
    });
}

std::string
ClassFilter::unknownNameWarning(const std::vector<std::shared_ptr<const Labels>> &sets) const
{
    std::vector<std::string> labels;
    for (const auto &set : sets) {
        if (set)
            std::ranges::copy(set->names, std::back_inserter(labels));
    }
    for (const std::string &name : names) {
        if (isAll(name) || parseInteger(name, 0, INT_MAX) ||
            std::ranges::any_of(labels, [&](const auto &label) { return isNamed(label, name); }))
            continue;
        if (labels.empty())
            return fmt::format("'{}' selects nothing, since the model has no labels. Set labels on "
                               "its nnpostproc, or give a class id or 'all'.",
                               name);
        const std::optional<std::string> nearest = nearestSpelling(name, labels);
        return fmt::format("'{}' selects nothing, since no class has that label. {}", name,
                           nearest ? fmt::format("Did you mean '{}'?", *nearest)
                                   : "Give one of the model's labels, a class id or 'all'.");
    }
    return {};
}

} // namespace nnpipe

#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/labels.h"
#include "core/task.h"

namespace nnpipe {

/* What a model's file suggests about its family. Unlike a setting, a hint may be overruled. */
struct ModelHints {
    std::optional<Task> task;
    /* A family's name, or empty. */
    std::string family;
    /* For outputs that are class ids. */
    std::optional<size_t> classes;
    /* Whether it has the metadata that Ultralytics' exporters write. */
    bool ultralytics = false;
    /* Whether the graph starts by scaling or shifting its input. */
    bool normalisesInput = false;
    /* Whether its first output comes from a sigmoid. */
    bool endsInSigmoid = false;
    /* Other names for inputs and outputs, by their own. */
    std::map<std::string, std::string> aliases;
    /* The graph's types of operator, in lower case. */
    std::set<std::string> operators;

    /* Whether it is a real vision network, whose outputs say more than a made-up graph's. */
    bool convolves() const
    {
        return std::any_of(operators.begin(), operators.end(), [](const std::string &type) {
            return type.find("conv") != std::string::npos;
        });
    }

    /* A tensor's name together with its alias. */
    std::string namesOf(const std::string &tensor) const
    {
        const auto alias = aliases.find(tensor);
        return alias == aliases.end() ? tensor : tensor + " " + alias->second;
    }
};

} // namespace nnpipe

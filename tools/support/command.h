#pragma once

#include <string>
#include <vector>

#include "app/status/json_output.h"
#include "config/keys.h"

/* What the subcommands share. */
namespace nnpipe {

class Model;

/* The model, and the settings over its own. A wrong one throws. */
Description describeGiven(const std::string &model, const std::vector<std::string> &settings);

/* Splits KEY=VALUE, and spells the key as its property is spelt. */
std::pair<std::string, std::string> splitSetting(const std::string &setting);

/* The text of a --set as the key's value. A mapping is NAME=VALUE,NAME=VALUE. */
Value valueOf(const Key &key, const std::string &text);

/* The backend that runs the model, and its offload. Counts that are unknown are null. */
Json runtimeOf(const Model &model);

/* Reads a whole file of JSON, or the first of several lines of it. */
Json readJson(const Path &path, const char *role);

/* A remark on standard error. */
void remark(const std::string &text);

} // namespace nnpipe

#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "config/keys.h"

/* What the subcommands share. */
namespace nnpipe {

class Model;

using Json = nlohmann::ordered_json;

/* The model, and the settings over its own. A wrong one throws. */
Description describeGiven(const std::string &model, const std::vector<std::string> &settings);

/* Splits KEY=VALUE, and spells the key as its property is spelt. */
std::pair<std::string, std::string> splitSetting(const std::string &setting);

/* The text of a --set as the key's value. A mapping is NAME=VALUE,NAME=VALUE. */
Value valueOf(const Key &key, const std::string &text);

/* The backend that runs the model, and its offload. Counts that are unknown are null. */
Json runtimeOf(const Model &model);

/* A model's text may be in any encoding, so bytes that are not UTF-8 are replaced. */
std::string dumpJson(const Json &json, int indent = 2);
void printJson(const Json &json);

/* Reads a whole file of JSON, or the first of several lines of it. */
Json readJson(const Path &path, const char *role);

/* Replaces the file in one step, so that a failure leaves the old one. */
void writeFile(const Path &path, std::string_view content);

/* A remark on standard error. */
void remark(const std::string &text);

/* The entries of a folder in the order of their names, with numbers by value. Hidden ones are left
 * out. */
std::vector<Path> listFolder(const Path &folder);

} // namespace nnpipe

#pragma once

#include <set>
#include <string>

#include "base/error.h"
#include "base/files.h"

/* What is done to YAML's text before it is parsed. */
namespace nnpipe {

/* JSON, or a Python list or dict, as YAML. */
std::string literalAsYaml(std::string_view text);

/*
 * The text with plain spaces. A line that is indented with a tab throws, or if there is a `report`,
 * goes there and is indented as its neighbours suggest.
 */
std::string withPlainSpaces(const Path &path, std::string_view text, const MessageCallback &report);

/*
 * Throws if the text is nested too deeply or its aliases stand for too much. Returns the offsets of
 * the nodes that have an anchor. Invalid YAML throws yaml-cpp's exception.
 */
std::set<int> checkExtent(const Path &path, const std::string &text);

} // namespace nnpipe

#pragma once

#include <set>
#include <string>

#include "base/error.h"
#include "base/files.h"

/* What is done to YAML's text before it is parsed. */
namespace nnpipe {

constexpr size_t kDeepestNesting = 64;
/* COCO's categories for 65,536 classes come to about half of this. */
constexpr size_t kMostValues = 1'000'000;
/* In bytes. */
constexpr size_t kMostText = size_t{16} << 20;

/* Rewrites a Python list or dict as YAML. */
std::string pythonLiteralAsYaml(std::string_view text);

/* Text that is pasted from a web page has no-break spaces where spaces were. */
std::string replaceNoBreakSpaces(std::string_view text);

/* Replaces each ${NAME} by that variable, and $${ by ${. An error starts with `place`. */
std::string withVariablesFilledIn(std::string_view text, const std::string &place);

/* Throws at the first line that is indented with a tab. */
void checkIndentation(const Path &path, std::string_view text);

/*
 * Throws if the text is nested too deeply or its aliases stand for too much. Returns the offsets of
 * the nodes that have an anchor. Invalid YAML throws yaml-cpp's exception.
 */
std::set<int> checkExtent(const Path &path, const std::string &text);

} // namespace nnpipe

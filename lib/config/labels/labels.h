#pragma once

#include "config/description.h"
#include "config/value.h"

namespace nnpipe {

/* The value of a `labels` key: a built-in set, a file, a list, or a mapping from id to name. */
Labels labelsFrom(const Value &value);

/* The same where the value can only be the names themselves. */
Labels labelsListedIn(const Value &value);

/* Reads YAML or JSON if the file's extension says so, and otherwise tells the format from the text.
 */
Labels readLabelFile(const Path &path);
Labels labelsInText(const std::string &text, const std::string &source);

Labels readJevoisLabels(const Path &path);

} // namespace nnpipe

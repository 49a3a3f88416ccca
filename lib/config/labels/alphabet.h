#pragma once

#include <string>
#include <vector>

/* An alphabet may hold the spaces, quotes and comment signs that a file of class names may not. */
namespace nnpipe {

/* One entry for each line. A line that is only a space stays one, also if an editor emptied it. */
std::vector<std::string> charactersInLines(const std::string &text);

/* Empty unless the text is a character to a line, or one line in which no character repeats. */
std::vector<std::string> alphabetIn(const std::string &text);

} // namespace nnpipe

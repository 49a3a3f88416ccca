#pragma once

#include <string>
#include <vector>

namespace nnpipe {

struct Labels {
    /* By class id. A class with no name has an empty string. */
    std::vector<std::string> names;
    /* The file or set that they came from, for messages. */
    std::string source;
    /* Whether the model brought them, in which case the user cannot correct them. */
    bool embedded = false;
    /* Whether they were matched to the model's ids one by one, so that their count says nothing. */
    bool matched = false;

    bool operator==(const Labels &other) const
    {
        return names == other.names && embedded == other.embedded && matched == other.matched;
    }
};

} // namespace nnpipe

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
    /* The same text with each character as it stands, if it may be an alphabet. */
    std::vector<std::string> alphabet;
    /* Why it is an alphabet or nothing. Empty if it has been read as class names too. */
    std::string errorAsClasses;

    bool operator==(const Labels &other) const
    {
        return names == other.names && alphabet == other.alphabet && embedded == other.embedded &&
               matched == other.matched;
    }
};

} // namespace nnpipe

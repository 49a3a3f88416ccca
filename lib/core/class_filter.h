#pragma once

#include <memory>
#include <string>
#include <vector>

namespace nnpipe {

struct Labels;

/* The classes that a user has named: by label in any case, by id, or as `all`. */
struct ClassFilter {
    std::vector<std::string> names;

    bool operator==(const ClassFilter &) const = default;

    bool matches(int classId, const std::string &label) const;
    /* Whether a model with these labels, which may be null, can give a class that matches. */
    bool canMatch(const Labels *labels) const;

    /* For a warning: a name that none of the models has, or nothing. Null is for no labels. */
    std::string unknownNameWarning(const std::vector<std::shared_ptr<const Labels>> &sets) const;
};

} // namespace nnpipe

#pragma once

#include <vector>

#include "core/results.h"

namespace nnpipe {

/* How often an object has been seen as each class. */
class ClassVotes
{
public:
    void add(const Category &category, uint64_t observations, double score);
    void add(const ClassVotes &other);

    bool empty() const { return votes_.empty(); }
    /* The class with the most observations, or of those the highest scores. There has to be a vote.
     */
    const Category &leader() const { return votes_.front().category; }
    uint64_t leadersObservations() const { return votes_.front().observations; }
    /* False while a young object's classes are nearly tied. */
    bool settled() const;

private:
    struct Vote {
        Category category;
        uint64_t observations = 0;
        double score = 0;
    };

    /* Best first. */
    std::vector<Vote> votes_;
};

} // namespace nnpipe

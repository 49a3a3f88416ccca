#include "track/class_votes.h"

#include <algorithm>
#include <utility>

namespace nnpipe {

void ClassVotes::add(const Category &category, uint64_t observations, double score)
{
    auto vote = std::ranges::find_if(votes_, [&](const Vote &known) {
        return known.category.label == category.label &&
               (!category.label.empty() || known.category.classId == category.classId);
    });
    if (vote == votes_.end())
        vote = votes_.insert(vote, {category});
    vote->observations += observations;
    vote->score += score;
    const auto rank = [](const Vote &one) { return std::pair(one.observations, one.score); };
    for (; vote != votes_.begin() && rank(*vote) > rank(vote[-1]); --vote)
        std::iter_swap(vote, vote - 1);
}

void ClassVotes::add(const ClassVotes &other)
{
    for (const Vote &vote : other.votes_)
        add(vote.category, vote.observations, vote.score);
}

bool ClassVotes::settled() const
{
    constexpr uint64_t kClearLead = 2;
    constexpr uint64_t kEnoughObservations = 6;
    uint64_t all = 0;
    for (const Vote &vote : votes_)
        all += vote.observations;
    return votes_.size() == 1 || all >= kEnoughObservations ||
           votes_[0].observations >= votes_[1].observations + kClearLead;
}

} // namespace nnpipe

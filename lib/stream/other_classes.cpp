#include "stream/other_classes.h"

#include <algorithm>

#include "track/motion.h"

namespace nnpipe {

std::vector<Detection> copyOtherClasses(const Findings &findings, const ClassFilter &chosen)
{
    std::vector<Detection> others;
    for (const Detection &one : findings.excluded) {
        if (!chosen.matches(one.category.classId, one.category.label) &&
            Measurement::possible(one.box))
            others.push_back({one.category, one.score, one.box});
    }
    return others;
}

std::vector<std::optional<Classification>> takeRivals(std::span<const Detection> chosen,
                                                      std::vector<Detection> &others)
{
    /* A car that is also a truck has nearly the same box twice. A rider and a bicycle have not. */
    constexpr float kSameObject = 0.7F;
    const auto x = [](const Detection &one) { return one.box.centre().x; };
    std::ranges::stable_sort(others, {}, x);

    std::vector<std::optional<Classification>> rivals(chosen.size());
    std::vector<bool> taken(others.size());
    for (size_t i = 0; i < chosen.size(); i++) {
        const Box &box = chosen[i].box;
        std::optional<Classification> &rival = rivals[i];
        for (auto other = std::ranges::lower_bound(others, box.x1, {}, x);
             other != others.end() && x(*other) <= box.x2; ++other) {
            if (!(box.overlap(other->box) >= kSameObject))
                continue;
            taken[other - others.begin()] = true;
            if (other->score > (rival ? rival->score : chosen[i].score))
                rival = {other->category, other->score};
        }
    }

    std::vector<Detection> rest;
    for (size_t i = 0; i < others.size(); i++) {
        if (!taken[i])
            rest.push_back(std::move(others[i]));
    }
    others = std::move(rest);
    return rivals;
}

} // namespace nnpipe

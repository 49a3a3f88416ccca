/* The part of Decoder that turns a class id for each cell into results. */

#include <algorithm>

#include "decode/decoder.h"
#include "decode/map_shape.h"

namespace nnpipe {

namespace {

/* For each cell, and one more: how much of the picture lies in the cells before it. */
std::vector<double> coverageBefore(Size cells, const InputMapping &mapping)
{
    std::vector<double> sums = {0};
    for (const float coverage : coverageOf(cells, mapping))
        sums.push_back(sums.back() + coverage);
    return sums;
}

/* By class id, the share of the picture. */
std::vector<double> sharesOf(const std::vector<uint16_t> &ids, const std::vector<double> &before)
{
    std::vector<double> shares;
    for (auto run = ids.begin(); run != ids.end();) {
        const uint16_t id = *run;
        const auto end = std::find_if(run, ids.end(), [id](uint16_t other) { return other != id; });
        if (id >= shares.size())
            shares.resize(id + 1);
        shares[id] += before[end - ids.begin()] - before[run - ids.begin()];
        run = end;
    }
    for (double &share : shares)
        share /= before.back();
    return shares;
}

} // namespace

void Decoder::addClassMap(ClassMap map, const InputMapping &mapping, Predictions &results)
{
    map.extent = mapping.extent();
    map.model = context().modelName;
    map.seen = Box::of(mapping.source);
    if (mapping != covered_)
        coverage_.clear();
    if (coverage_.size() != map.ids.size() + 1)
        coverage_ = coverageBefore(map.size, mapping);
    covered_ = mapping;

    /* Rounding at the padding's edge can leave a trace of a class that is not there. */
    constexpr double kTrace = 1e-9;
    const std::vector<double> shares = sharesOf(map.ids, coverage_);
    std::vector<Segment> &segments = listOf(results.segments);
    for (int id = 0; id < std::ssize(shares); id++) {
        if (shares[id] > kTrace && isWanted(id))
            segments.push_back(
                {categoryOf(id), static_cast<float>(shares[id]), id == map.background});
    }
    std::stable_sort(segments.begin(), segments.end(),
                     [](const Segment &a, const Segment &b) { return a.share > b.share; });
    if (settings().classes)
        hideUnwanted(map, shares.size());
    results.classMaps.push_back(std::make_shared<const ClassMap>(std::move(map)));
}

void Decoder::hideUnwanted(ClassMap &map, size_t classes)
{
    std::vector<uint16_t> shown(classes);
    for (int id = 0; id < std::ssize(shown); id++) {
        if (!isWanted(id) && map.background < 0)
            map.background = id;
        shown[id] = isWanted(id) ? id : map.background;
    }
    for (uint16_t &id : map.ids)
        id = id < classes ? shown[id] : id;
}

} // namespace nnpipe

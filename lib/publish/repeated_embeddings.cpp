#include "publish/repeated_embeddings.h"

#include <algorithm>
#include <utility>

namespace nnpipe {

namespace {

using Serials = std::unordered_set<uint64_t>;

void collectSerials(const Predictions &predictions, Serials &serials)
{
    for (const Embedding &embedding : predictions.embeddings) {
        if (embedding.serial)
            serials.insert(embedding.serial);
    }
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
        if (const auto &children = (*predictions.detections)[i].children)
            collectSerials(*children, serials);
    }
}

void removeEmbeddings(Predictions &predictions, const Serials &serials)
{
    std::erase_if(predictions.embeddings,
                  [&](const Embedding &embedding) { return serials.contains(embedding.serial); });
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
        std::shared_ptr<const Predictions> &children = (*predictions.detections)[i].children;
        if (!children)
            continue;
        Predictions nested = *children;
        removeEmbeddings(nested, serials);
        children = std::make_shared<const Predictions>(std::move(nested));
    }
}

} // namespace

std::optional<FrameResults> RepeatedEmbeddings::removeFrom(const FrameResults &results)
{
    const Serials before = std::exchange(last_, {});
    collectSerials(results, last_);
    if (std::ranges::none_of(last_, [&](uint64_t serial) { return before.contains(serial); }))
        return std::nullopt;
    FrameResults fewer = results;
    removeEmbeddings(fewer, before);
    return fewer;
}

} // namespace nnpipe

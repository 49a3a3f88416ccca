#include "results/region_result_cache.h"

#include <algorithm>

#include "results/inference_record.h"

namespace nnpipe {

void RegionResultCache::Memory::decode(Postprocessor &postprocessor, const DecodeRules &rules)
{
    const bool detects = givesDetections(postprocessor.family().task);
    predictions = {};
    postprocessor.decode(crop.inference, predictions,
                         detects ? std::optional(weakestToDecode(postprocessor, rules.blurs))
                                 : std::nullopt);
    const uint64_t serial = deriveObjectId(rules.stage, crop.parent, time.count());
    for (Embedding &embedding : predictions.embeddings) {
        embedding.serial = serial;
        embedding.time = time;
        embedding.visibility = crop.visibility;
    }
    for (size_t i = 0; predictions.texts && i < predictions.texts->size(); i++)
        (*predictions.texts)[i].serial = serial;
    if (!predictions.detections)
        return;
    excludeWeak(predictions, std::bind_front(&Postprocessor::thresholdFor, &postprocessor));
    const std::shared_ptr<InferenceRecord> found =
        recordOf(frameToken, {&crop, 1}, predictions, blurThreshold(postprocessor));
    for (size_t i = 0; i < predictions.detections->size(); i++)
        (*predictions.detections)[i].objectId = deriveObjectId(rules.stage, crop.parent, i);
    noteReported(predictions, *found);
    record = found;
    predictions.overLimit.clear();
    predictions.excluded.clear();
}

void RegionResultCache::take(const InferenceRequest &request, Postprocessor &postprocessor,
                             const DecodeRules &rules)
{
    for (const Crop &crop : request.crops) {
        Memory memory{crop, request.stamp.time, request.frameToken};
        memory.decode(postprocessor, rules);
        memories_[crop.parent] = std::move(memory);
    }
}

void RegionResultCache::retake(Postprocessor &postprocessor, const DecodeRules &rules)
{
    for (auto &[parent, memory] : memories_) {
        if (memory.crop.inference.model == postprocessor.model())
            memory.decode(postprocessor, rules);
    }
}

void RegionResultCache::expire(StreamTime oldest)
{
    std::erase_if(memories_, [&](const auto &entry) { return entry.second.time < oldest; });
}

bool RegionResultCache::nestIn(Predictions &earlier, const InferenceRequest &request) const
{
    bool any = false;
    if (!earlier.detections)
        return any;
    for (Detection &parent : *earlier.detections) {
        Predictions children = parent.children ? *parent.children : Predictions();
        bool changed = nestIn(children, request);

        const auto memory = memories_.find(parent.objectId);
        if (memory != memories_.end() &&
            std::ranges::find(request.subjects, parent.objectId) != request.subjects.end()) {
            Predictions found = memory->second.predictions;
            const StreamTime own = request.stamp.time - memory->second.time;
            if (own > StreamTime())
                found.move(Transform::between(memory->second.crop.parentBox, parent.box));
            children.add(std::move(found));
            children.age = std::max(children.age, own);
            changed = true;
        }
        if (changed)
            parent.children = std::make_shared<const Predictions>(std::move(children));
        any = any || changed;
    }
    return any;
}

std::shared_ptr<const InferenceRecord> RegionResultCache::recordIn(uint64_t parent,
                                                                   const Box &box) const
{
    /* A crop that was cut around another place may have held only half of a face. */
    constexpr float kSamePlace = 0.7F;
    const auto memory = memories_.find(parent);
    return memory != memories_.end() && memory->second.crop.parentBox.iou(box) >= kSamePlace
               ? memory->second.record
               : nullptr;
}

} // namespace nnpipe

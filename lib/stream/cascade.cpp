#include "stream/cascade.h"

#include <algorithm>

#include "stream/inspection.h"

namespace nnpipe {

void Cascade::Memory::decode(Postprocessor &postprocessor, const Scene::Rules &rules)
{
    const bool detects = givesDetections(postprocessor.family().task);
    const float threshold = postprocessor.threshold();
    findings = {};
    postprocessor.decode(crop.inference, findings,
                         detects && rules.blurs
                             ? std::optional(kWeakestForBlur * blurThreshold(postprocessor))
                             : std::nullopt);
    if (!findings.detections)
        return;
    excludeWeak(findings, threshold);
    for (size_t i = 0; i < findings.detections->size(); i++)
        (*findings.detections)[i].identity = deriveIdentity(rules.stage, crop.parent, i);
    inspection = inspectionOf(frameToken, {&crop, 1}, findings, blurThreshold(postprocessor));
    findings.overLimit.clear();
    findings.excluded.clear();
}

void Cascade::take(const Pass &pass, Postprocessor &postprocessor, const Scene::Rules &rules)
{
    for (const Crop &crop : pass.crops) {
        Memory memory{crop, pass.stamp.time, pass.frameToken};
        memory.decode(postprocessor, rules);
        memories_[crop.parent] = std::move(memory);
    }
}

void Cascade::retake(Postprocessor &postprocessor, const Scene::Rules &rules)
{
    for (auto &[parent, memory] : memories_) {
        if (memory.crop.inference.model == postprocessor.model())
            memory.decode(postprocessor, rules);
    }
}

void Cascade::expire(StreamTime oldest)
{
    std::erase_if(memories_, [&](const auto &entry) { return entry.second.time < oldest; });
}

bool Cascade::nestIn(Findings &earlier, const Pass &pass) const
{
    bool any = false;
    if (!earlier.detections)
        return any;
    for (Detection &parent : *earlier.detections) {
        Findings inner = parent.inner ? *parent.inner : Findings();
        bool changed = nestIn(inner, pass);

        const auto memory = memories_.find(parent.identity);
        if (memory != memories_.end() &&
            std::ranges::find(pass.subjects, parent.identity) != pass.subjects.end()) {
            Findings found = memory->second.findings;
            const StreamTime own = pass.stamp.time - memory->second.time;
            if (own > StreamTime())
                found.move(Transform::between(memory->second.crop.parentBox, parent.box));
            inner.add(std::move(found));
            inner.age = std::max(inner.age, own);
            changed = true;
        }
        if (changed)
            parent.inner = std::make_shared<const Findings>(std::move(inner));
        any = any || changed;
    }
    return any;
}

std::shared_ptr<const Inspection> Cascade::inspectionIn(uint64_t parent, const Box &box) const
{
    /* A crop that was cut around another place may have held only half of a face. */
    constexpr float kSamePlace = 0.7F;
    const auto memory = memories_.find(parent);
    return memory != memories_.end() && memory->second.crop.parentBox.overlap(box) >= kSamePlace
               ? memory->second.inspection
               : nullptr;
}

} // namespace nnpipe

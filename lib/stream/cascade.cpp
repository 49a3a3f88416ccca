#include "stream/cascade.h"

#include <algorithm>

namespace nnpipe {

namespace {

Findings decodeCrop(const Crop &crop, Postprocessor &postprocessor, unsigned stage)
{
    Findings findings;
    postprocessor.decode(crop.inference, findings);
    for (size_t i = 0; findings.detections && i < findings.detections->size(); i++)
        (*findings.detections)[i].identity = deriveIdentity(stage, crop.parent, i);
    return findings;
}

} // namespace

void Cascade::take(const Pass &pass, Postprocessor &postprocessor, unsigned stage)
{
    for (const Crop &crop : pass.crops)
        memories_[crop.parent] = {crop, pass.stamp.time, decodeCrop(crop, postprocessor, stage)};
}

void Cascade::retake(Postprocessor &postprocessor, unsigned stage)
{
    for (auto &[parent, memory] : memories_) {
        if (memory.crop.inference.model == postprocessor.model())
            memory.findings = decodeCrop(memory.crop, postprocessor, stage);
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

} // namespace nnpipe

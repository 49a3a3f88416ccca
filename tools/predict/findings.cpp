#include "tools/predict/findings.h"

#include <algorithm>

#include <fmt/core.h>

namespace nnpipe::predict {

namespace {

std::string counted(uint64_t count, const std::string &noun)
{
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string lineOf(const ZoneCounts &counts)
{
    const ZoneSpec &spec = *counts.spec;
    if (spec.isLine())
        return fmt::format("line {}: {} {}, {} {}", spec.name, spec.directions[0], counts.inOut[0],
                           spec.directions[1], counts.inOut[1]);
    return fmt::format("zone {}: {} entered, {} left", spec.name, counts.inOut[0], counts.inOut[1]);
}

bool hasText(const Predictions &predictions)
{
    const auto holdsText = [](const Detection &one) {
        return one.children && hasText(*one.children);
    };
    return (predictions.texts && !predictions.texts->empty()) ||
           (predictions.detections && std::ranges::any_of(*predictions.detections, holdsText));
}

} // namespace

std::string Findings::nameOf(const Category &category)
{
    lacksLabels_ = lacksLabels_ || category.label.empty();
    return category.label.empty() ? fmt::format("class {}", category.classId) : category.label;
}

void Findings::add(const FrameResults &results)
{
    constexpr size_t kMostRememberedTracks = 1'000'000;
    const std::lock_guard lock(mutex_);
    Stream &stream = streams_[results.identity.stream];
    stream.frames++;
    stream.zoneCounts = results.zoneCounts;

    std::set<std::string> present;
    for (size_t i = 0; results.detections && i < results.detections->size(); i++) {
        const Detection &found = (*results.detections)[i];
        Tally &tally = classes_[*present.insert(nameOf(found.category)).first];
        tally.detections++;
        if (found.trackId && stream.tracks.insert(found.trackId).second)
            tally.tracks++;
    }
    while (stream.tracks.size() > kMostRememberedTracks)
        stream.tracks.erase(stream.tracks.begin());
    if (results.classifications && !results.classifications->empty())
        present.insert(nameOf(results.classifications->front().category));
    for (const Segment &segment : results.segments.value_or(std::vector<Segment>())) {
        if (!segment.background)
            present.insert(nameOf(segment.category));
    }
    if (hasText(results))
        present.insert("text that was read");
    for (const std::string &name : present)
        classes_[name].frames++;
    if (!results.depthMaps.empty() || !results.embeddings.empty() || !results.tensors.empty())
        framesWithValues_++;
}

std::string Findings::summary(const std::string &noun, double seconds) const
{
    constexpr size_t kMostClasses = 20;
    const uint64_t all = frames();
    const std::lock_guard lock(mutex_);
    std::string text =
        fmt::format("Looked at {} in {:.1f} s, and found", counted(all, noun), seconds);
    if (classes_.empty())
        text += framesWithValues_ > 0 ? " values with no class, which --results writes.\n"
                                      : " nothing.\n";
    else
        text += ":\n";

    std::vector<std::pair<std::string, Tally>> rows(classes_.begin(), classes_.end());
    std::ranges::stable_sort(rows, std::greater(), [](const auto &row) {
        return std::pair(row.second.detections, row.second.frames);
    });
    for (size_t i = 0; i < std::min(rows.size(), kMostClasses); i++) {
        const auto &[name, tally] = rows[i];
        text += fmt::format("  {}: {}in {}{}\n", name,
                            tally.detections ? counted(tally.detections, "detection") + " " : "",
                            counted(tally.frames, noun),
                            tally.tracks ? ", " + counted(tally.tracks, "track") : "");
    }
    if (rows.size() > kMostClasses)
        text += fmt::format("  and {} more classes\n", rows.size() - kMostClasses);
    for (const auto &[name, stream] : streams_) {
        for (const ZoneCounts &counts : stream.zoneCounts)
            text += fmt::format("  {}{}\n", streams_.size() > 1 ? name + ", " : "", lineOf(counts));
    }
    return text;
}

uint64_t Findings::frames() const
{
    const std::lock_guard lock(mutex_);
    uint64_t frames = 0;
    for (const auto &[name, stream] : streams_)
        frames += stream.frames;
    return frames;
}

bool Findings::lacksLabels() const
{
    const std::lock_guard lock(mutex_);
    return lacksLabels_;
}

} // namespace nnpipe::predict

#include "decode/decoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/detector_coverage.h"
#include "decode/label_offset.h"
#include "decode/recognise/recognition.h"
#include "decode/value_range.h"

namespace nnpipe {

Decoder::Decoder(const Family &family, DecodeContext context)
    : family_(family), context_(std::move(context)), labelOffset_(*settings().labelOffset)
{
    const std::shared_ptr<const Labels> &labels = *settings().labels;
    if (labels && !labels->errorAsClasses.empty() && family.task != Task::Text)
        throw Error(ErrorKind::Settings, "{}", labels->errorAsClasses);
}

void Decoder::decode(const Tensors &outputs, const InputMapping &mapping, Predictions &results,
                     std::optional<float> least)
{
    least_ = least;
    for (const Tensor &output : isSpotCheck() && !warned_ ? outputs : Tensors()) {
        if (!isInteger(output.info.type) && rangeOf(output).hasNan)
            warnImplausible(
                fmt::format("the output '{}' holds NaN. Check nnpreproc's mean and std, "
                            "since an input far out of range overflows",
                            output.info.name));
    }
    if (mapping.orientation.turns()) {
        const InputMapping upright = mapping.upright();
        Predictions found;
        decodeFrame(outputs, upright, found);
        found.turn(mapping.orientation.inverse(), upright.frame);
        results.add(std::move(found));
    } else {
        decodeFrame(outputs, mapping, results);
    }
    frames_++;
}

void Decoder::warnImplausible(const std::string &what)
{
    if (!what.empty() && !std::exchange(warned_, true) && context_.warn)
        context_.warn(
            fmt::format("{}: the results are probably wrong, since with the decoder '{}' {}.",
                        context_.modelFile.string(), family_.name, what));
}

float Decoder::threshold() const
{
    return least_.value_or(settings().threshold.valueOr(family_.threshold));
}

bool Decoder::isSpotCheck() const
{
    constexpr uint64_t kFirstFrames = 4;
    constexpr uint64_t kInterval = 64;
    return frames_ < kFirstFrames || frames_ % kInterval == 0;
}

void Decoder::refuseOutputs(const Tensors &outputs) const
{
    throw misfitError(family_, context_, outputs);
}

void Decoder::matchLabels(size_t classes, int background)
{
    background_ = background;
    if (std::exchange(classes_, classes) == classes || !settings().labels ||
        settings().labelOffset || (*settings().labels)->matched)
        return;
    const Labels &labels = **settings().labels;
    const std::optional<int> offset = findLabelOffset(labels, classes, background);
    const size_t count = labels.names.size();
    const std::string found = fmt::format(
        "{}: found {} label{}, but {} has {} class{}.", labels.source, count, count == 1 ? "" : "s",
        context_.modelFile.string(), classes, classes == 1 ? "" : "es");
    if (!offset && !labels.embedded)
        throw Error(ErrorKind::Settings, "{} {}", found, remedyForCount(count, classes));

    if (!offset) {
        context_.settings.labels = {};
        if (context_.warn)
            context_.warn(found + " Results have ids only. Set labels to name them.");
        return;
    }
    labelOffset_ = *offset;
    if (count != classes && context_.inform)
        context_.inform(fmt::format("{} The difference is the background, so class {} is '{}'.",
                                    found, *offset < 0 ? 1 : 0, labelOf(*offset < 0 ? 1 : 0)));
}

std::string Decoder::labelOf(int classId) const
{
    const int index = classId + labelOffset_;
    if (!settings().labels || index >= static_cast<int>(context_.labelCount()))
        return {};
    /* Labels that start at class 1 have left out the background. */
    if (index < 0)
        return classId == 0 && !settings().labelOffset ? "background" : "";
    return (*settings().labels)->names[index];
}

DetectorClasses Decoder::classes() const
{
    DetectorClasses classes{.complete = classes_ > 0 || settings().labels};
    const int labelled =
        settings().labels ? static_cast<int>(context_.labelCount()) - labelOffset_ : 0;
    for (int id = 0; id < (classes_ > 0 ? static_cast<int>(classes_) : labelled); id++) {
        const std::string &name = classes.names.emplace_back(labelOf(id));
        if (name.empty() ? bool(settings().labels) : namesNothing(name))
            classes.placeholders.push_back(id);
    }
    if (background_ >= 0)
        classes.background = background_;
    classes.backgroundMayBeObject = background_ >= 0 && doubtsBackground_ && settings().background;
    return classes;
}

Category Decoder::categoryOf(int classId)
{
    if (settings().labels && classId + labelOffset_ >= static_cast<int>(context_.labelCount()))
        warnImplausible(fmt::format(
            "it reports class {}, and {} has only {} labels. Set labels to the list that the model "
            "was trained with, or label-offset",
            classId, (*settings().labels)->source, context_.labelCount()));
    return {context_.modelName, classId, labelOf(classId)};
}

bool Decoder::isWanted(int classId)
{
    constexpr size_t kMostClasses = 1 << 16;
    if (!settings().classes)
        return true;
    if (wanted_.size() > kMostClasses)
        wanted_.clear();
    const auto [known, isNew] = wanted_.try_emplace(classId);
    if (isNew)
        known->second = settings().classes->matches(classId, labelOf(classId));
    return known->second;
}

void Decoder::addDetections(std::vector<Detection> found, Predictions &results)
{
    sortByScore(found);
    std::vector<Detection> &detections = listOf(results.detections);
    int room = settings().maxDetections.valueOr(kMostDetections);
    for (Detection &detection : found) {
        const Category &category = detection.category;
        if (settings().classes && !settings().classes->matches(category.classId, category.label))
            results.excluded.push_back(std::move(detection));
        else
            (room-- > 0 ? detections : results.overLimit).push_back(std::move(detection));
    }
    sortByScore(detections);
}

std::shared_ptr<const Skeleton> Decoder::skeletonFor(size_t keypoints)
{
    if (!skeleton_) {
        skeleton_ =
            std::make_shared<const Skeleton>(settings().skeleton.valueOr(usualSkeleton(keypoints)));
        for (const auto &[from, to] : *skeleton_) {
            if (std::max(from, to) >= keypoints)
                throw Error(ErrorKind::Settings,
                            "{}: found the link {}-{}, but {} has {} keypoints. Count them from 0.",
                            settings().skeleton.origin(), from, to, context_.modelFile.string(),
                            keypoints);
        }
    }
    return skeleton_->empty() ? nullptr : skeleton_;
}

float sigmoid(float logit)
{
    return 1 / (1 + std::exp(-logit));
}

} // namespace nnpipe

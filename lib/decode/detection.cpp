#include "decode/detection.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "decode/box_reader.h"
#include "decode/families/family.h"
#include "decode/instance_mask.h"
#include "decode/nms.h"
#include "decode/sanity_checks.h"
#include "decode/scoring.h"

namespace nnpipe {

namespace {

/* With a low threshold, weak rows may be anything. */
constexpr float kFewestToJudge = 0.1F;

class DetectionDecoder final : public Decoder
{
public:
    DetectionDecoder(const Family &family, DecodeContext context, Head head,
                     OutputLayout outputLayout)
        : Decoder(family, std::move(context)), head_(std::move(head)),
          outputLayout_(std::move(outputLayout))
    {
        /* The softmax is that of YOLOv8's bins. */
        const DecodeContext &model = this->context();
        head_.mayHideObjectness &= !settings().decoder && !settings().labels && !model.hints.task &&
                                   !model.hints.usesAny({"softmax"});
        if (head_.has(Part::ClassId) || head_.has(Part::Objectness) ||
            std::string_view(family.name).starts_with("yolo"))
            doubtBackground();
    }

private:
    void decodeFrame(const Tensors &outputs, const InputMapping &mapping,
                     Predictions &results) override
    {
        follow(outputs);
        const BoxReader reader(head_, outputLayout_, outputs, context().input);
        std::vector<Candidate> candidates = scoreRows(
            head_, outputLayout_, outputs, {threshold(), *settings().objectnessThreshold});
        /* One frame in pixels settles it, though a later one may look like fractions. */
        if (!head_.units && head_.coding == BoxCoding::Direct && reader.showsPixels(candidates))
            head_.units = BoxUnits::Pixels;
        reader.place(candidates);
        check(outputs, candidates);
        if (head_.mayHideObjectness)
            checkForObjectness(outputs, candidates);

        dropUnseen(candidates, mapping);

        std::vector<Candidate> wanted;
        std::ranges::copy_if(
            candidates, std::back_inserter(wanted),
            [&](const Candidate &candidate) { return isWanted(candidate.classId); });
        const bool filtered = wanted.size() < candidates.size();
        const std::vector<Candidate> kept = nonMaxSuppression(
            std::move(wanted), head_.suppression, head_.iou, kMostDetections, turnedOverlap());

        std::vector<Detection> &detections = listOf(results.detections);
        int room = settings().maxDetections.valueOr(kMostDetections);
        for (const Candidate &best : kept) {
            Detection detection = detectionOf(best, reader, mapping);
            if (room > 0)
                addInstanceMask(outputLayout_, outputs, best, mapping, detection);
            (room-- > 0 ? detections : results.overLimit).push_back(std::move(detection));
        }
        sortByScore(detections);

        if (isExhaustive() && *settings().objectnessThreshold > 0) {
            candidates = scoreRows(head_, outputLayout_, outputs, {threshold()});
            reader.place(candidates);
            dropUnseen(candidates, mapping);
        }
        const bool tuned =
            settings().iou || settings().suppression || settings().objectnessThreshold;
        if (filtered || (isExhaustive() && tuned)) {
            for (const Candidate &other : selectOthers(std::move(candidates), kept))
                results.excluded.push_back(detectionOf(other, reader, mapping));
        }
    }

    TurnedOverlap turnedOverlap() const
    {
        const ModelHints &hints = context().hints;
        return head_.has(Part::Angle) && (hints.ultralytics || hints.usesAny({"cos"}))
                   ? TurnedOverlap::ProbIou
                   : TurnedOverlap::Area;
    }

    static void dropUnseen(std::vector<Candidate> &candidates, const InputMapping &mapping)
    {
        const Box picture = Box::of(mapping.picture);
        std::erase_if(candidates, [&](const Candidate &candidate) {
            return !std::isfinite(candidate.box.area() + candidate.angle) ||
                   candidate.bounds().intersected(picture).empty();
        });
    }

    /* What a second pass finds, with all classes and with no stricter suppression than usual. */
    std::vector<Candidate> selectOthers(std::vector<Candidate> candidates,
                                        const std::vector<Candidate> &kept) const
    {
        constexpr float kUsualIou = 0.45F;
        std::set<std::tuple<size_t, size_t, int>> rows;
        for (const Candidate &candidate : kept)
            rows.emplace(candidate.block, candidate.row, candidate.classId);
        std::vector<Candidate> others = nonMaxSuppression(
            std::move(candidates),
            head_.suppression == Suppression::None ? Suppression::None : Suppression::PerClass,
            settings().iou ? std::max(head_.iou, kUsualIou) : head_.iou, kMostDetections,
            turnedOverlap());
        std::erase_if(others, [&](const Candidate &candidate) {
            return rows.contains({candidate.block, candidate.row, candidate.classId});
        });
        return others;
    }

    /* Arranges again if the shapes have changed, or if only values tell scores from class ids. */
    void follow(const Tensors &outputs)
    {
        std::vector<Shape> shapes;
        for (const Tensor &output : outputs)
            shapes.push_back(output.info.shape);
        const PartColumns &parts = outputLayout_.blocks[0].parts;
        const bool byValues =
            parts[Part::ClassId] && parts[Part::ClassId].output != parts[Part::Score].output;
        if (shapes != shapes_ || byValues) {
            outputLayout_ = rearranged(outputs);
            shapes_ = std::move(shapes);
        }

        const size_t classes = head_.has(Part::ClassId)
                                   ? context().hints.classes.value_or(0)
                                   : std::max<size_t>(outputLayout_.width(Part::Classes), 1);
        if (classes > 0)
            matchLabels(classes, head_.backgroundAmong(classes));
        else
            setBackground(head_.background);
    }

    OutputLayout rearranged(const Tensors &outputs) const
    {
        std::vector<OutputLayout> found = arrange(head_, context(), outputs);
        std::erase_if(found, [&](const OutputLayout &other) {
            return other.width(Part::Classes) != outputLayout_.width(Part::Classes) ||
                   other.width(Part::Keypoints) != outputLayout_.width(Part::Keypoints) ||
                   other.priors.empty() != outputLayout_.priors.empty();
        });
        if (found.empty())
            refuseOutputs(outputs);
        /* A table with as many rows as columns lies as it did before. */
        const auto alike = std::find_if(found.begin(), found.end(), [&](const OutputLayout &other) {
            return other.boxView.channelsFirst == outputLayout_.boxView.channelsFirst &&
                   other.boxView.stride == outputLayout_.boxView.stride &&
                   other.boxView.anchorStride == outputLayout_.boxView.anchorStride;
        });
        return alike == found.end() ? found.front() : *alike;
    }

    void check(const Tensors &outputs, std::vector<Candidate> candidates)
    {
        std::erase_if(candidates, [](const Candidate &one) { return one.score < kFewestToJudge; });
        const auto isTooHigh = [](const Candidate &one) { return one.score > 1; };
        if (isSpotCheck() || std::any_of(candidates.begin(), candidates.end(), isTooHigh))
            warnImplausible(checkScores(head_, rangeOfScores(outputLayout_, outputs)));
        warnImplausible(checkBoxes(head_, candidates, context().input));
    }

    /* One object that has only the first class settles it for good. */
    void checkForObjectness(const Tensors &outputs, const std::vector<Candidate> &candidates)
    {
        constexpr float kSure = 0.5F;
        const Columns &classes = outputLayout_.blocks[0].parts[Part::Classes];
        bool hasBoth = false;
        for (const Candidate &candidate : candidates) {
            Columns others = classes.slice(1, classes.count);
            others.offset = others.indexOf(candidate.row, 0);
            const float first = activate(head_, classes.real(outputs, candidate.row));
            const float best = activate(head_, rangeOf(outputs, others, 1).most);
            hasBoth |= first > kSure && best > kSure;
            if (first > kSure && best < kFewestToJudge)
                head_.mayHideObjectness = false;
        }
        if (hasBoth && head_.mayHideObjectness)
            throw Error(ErrorKind::Model,
                        "{}: its objects have both the first class and another, so the first is "
                        "probably an objectness. Set decoder to yolov5 if it is, and otherwise to "
                        "{}.",
                        context().modelFile.string(), family().name);
    }

    Detection detectionOf(const Candidate &candidate, const BoxReader &reader,
                          const InputMapping &mapping)
    {
        const Transform toFrame = mapping.tensorToFrame();
        Detection detection{categoryOf(candidate.classId), candidate.score,
                            toFrame.apply(candidate.bounds()).intersected(Box::of(mapping.source)),
                            reader.keypointsOf(candidate)};
        for (Keypoint &keypoint : detection.keypoints)
            keypoint.position = toFrame.apply(keypoint.position);
        if (head_.has(Part::Keypoints))
            detection.skeleton = skeletonFor(detection.keypoints.size());
        if (head_.has(Part::Angle)) {
            for (const Point &corner : candidate.corners())
                detection.corners.push_back(toFrame.apply(corner));
        }
        return detection;
    }

    Head head_;
    OutputLayout outputLayout_;
    /* Of the outputs that were last arranged. */
    std::vector<Shape> shapes_;
};

} // namespace

std::unique_ptr<Decoder> createDetector(const Family &family, DecodeContext context, Head head,
                                        OutputLayout outputLayout)
{
    return std::make_unique<DetectionDecoder>(family, std::move(context), std::move(head),
                                              std::move(outputLayout));
}

} // namespace nnpipe

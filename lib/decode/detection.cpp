#include "decode/detection.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "decode/box_reader.h"
#include "decode/instance_mask.h"
#include "decode/nonsense.h"
#include "decode/scoring.h"
#include "decode/suppression.h"

namespace nnpipe {

namespace {

/* With a low threshold, weak rows may be anything. */
constexpr float kLeastTelling = 0.1F;

class DetectionDecoder final : public Decoder
{
public:
    DetectionDecoder(const Family &family, DecodeContext context, Head head,
                     Arrangement arrangement)
        : Decoder(family, std::move(context)), head_(std::move(head)),
          arrangement_(std::move(arrangement))
    {
    }

private:
    void decodeFrame(const Tensors &outputs, const Geometry &geometry, Findings &results) override
    {
        follow(outputs);
        const BoxReader reader(head_, arrangement_, outputs, context().input);
        std::vector<Candidate> candidates =
            scoreRows(head_, arrangement_, outputs, {threshold(), *settings().objectnessThreshold});
        /* One frame in pixels settles it, though a later one may look like fractions. */
        if (!head_.units && head_.coding == BoxCoding::Direct && reader.showsPixels(candidates))
            head_.units = BoxUnits::Pixels;
        reader.place(candidates);
        check(outputs, candidates);

        dropUnseen(candidates, geometry);

        std::vector<Candidate> wanted;
        std::ranges::copy_if(
            candidates, std::back_inserter(wanted),
            [&](const Candidate &candidate) { return isWanted(candidate.classId); });
        const bool filtered = wanted.size() < candidates.size();
        const std::vector<Candidate> kept =
            selectBest(std::move(wanted), head_.suppression, head_.iou, kMostDetections);

        std::vector<Detection> &detections = listOf(results.detections);
        int room = settings().maxDetections.valueOr(kMostDetections);
        for (const Candidate &best : kept) {
            Detection detection = detectionOf(best, reader, geometry);
            if (room > 0)
                addInstanceMask(arrangement_, outputs, best, geometry, detection);
            (room-- > 0 ? detections : results.overLimit).push_back(std::move(detection));
        }
        sortByScore(detections);

        if (isExhaustive() && *settings().objectnessThreshold > 0) {
            candidates = scoreRows(head_, arrangement_, outputs, {threshold()});
            reader.place(candidates);
            dropUnseen(candidates, geometry);
        }
        const bool tuned =
            settings().iou || settings().suppression || settings().objectnessThreshold;
        if (filtered || (isExhaustive() && tuned)) {
            for (const Candidate &other : selectOthers(std::move(candidates), kept))
                results.excluded.push_back(detectionOf(other, reader, geometry));
        }
    }

    static void dropUnseen(std::vector<Candidate> &candidates, const Geometry &geometry)
    {
        const Box picture = Box::of(geometry.picture);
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
        std::set<std::pair<size_t, size_t>> rows;
        for (const Candidate &candidate : kept)
            rows.emplace(candidate.block, candidate.row);
        std::vector<Candidate> others = selectBest(
            std::move(candidates),
            head_.suppression == Suppression::None ? Suppression::None : Suppression::PerClass,
            settings().iou ? std::max(head_.iou, kUsualIou) : head_.iou, kMostDetections);
        std::erase_if(others, [&](const Candidate &candidate) {
            return rows.contains({candidate.block, candidate.row});
        });
        return others;
    }

    /* Arranges again if the shapes have changed, or if only values tell scores from class ids. */
    void follow(const Tensors &outputs)
    {
        std::vector<Shape> shapes;
        for (const Tensor &output : outputs)
            shapes.push_back(output.info.shape);
        const PartColumns &parts = arrangement_.blocks[0].parts;
        const bool byValues =
            parts[Part::ClassId] && parts[Part::ClassId].output != parts[Part::Score].output;
        if (shapes != shapes_ || byValues) {
            arrangement_ = rearranged(outputs);
            shapes_ = std::move(shapes);
        }

        const size_t classes = head_.has(Part::ClassId)
                                   ? context().hints.classes.value_or(0)
                                   : std::max<size_t>(arrangement_.width(Part::Classes), 1);
        if (classes > 0)
            matchLabels(classes, head_.backgroundAmong(classes));
    }

    Arrangement rearranged(const Tensors &outputs) const
    {
        std::vector<Arrangement> found = arrange(head_, context(), outputs);
        std::erase_if(found, [&](const Arrangement &other) {
            return other.width(Part::Classes) != arrangement_.width(Part::Classes) ||
                   other.width(Part::Keypoints) != arrangement_.width(Part::Keypoints) ||
                   other.priors.empty() != arrangement_.priors.empty();
        });
        if (found.empty())
            refuseOutputs(outputs);
        /* A table with as many rows as columns lies as it did before. */
        const auto alike = std::find_if(found.begin(), found.end(), [&](const Arrangement &other) {
            return other.boxView.channelsFirst == arrangement_.boxView.channelsFirst &&
                   other.boxView.stride == arrangement_.boxView.stride &&
                   other.boxView.anchorStride == arrangement_.boxView.anchorStride;
        });
        return alike == found.end() ? found.front() : *alike;
    }

    void check(const Tensors &outputs, std::vector<Candidate> candidates)
    {
        std::erase_if(candidates, [](const Candidate &one) { return one.score < kLeastTelling; });
        const auto isTooHigh = [](const Candidate &one) { return one.score > 1; };
        if (isSpotCheck() || std::any_of(candidates.begin(), candidates.end(), isTooHigh))
            warnOfNonsense(nonsenseInScores(head_, rangeOfScores(arrangement_, outputs)));
        warnOfNonsense(nonsenseInBoxes(head_, candidates, context().input));
    }

    Detection detectionOf(const Candidate &candidate, const BoxReader &reader,
                          const Geometry &geometry)
    {
        const Transform toFrame = geometry.tensorToFrame();
        Detection detection{categoryOf(candidate.classId), candidate.score,
                            toFrame.apply(candidate.bounds()).intersected(Box::of(geometry.source)),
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
    Arrangement arrangement_;
    /* Of the outputs that were last arranged. */
    std::vector<Shape> shapes_;
};

} // namespace

std::unique_ptr<Decoder> createDetector(const Family &family, DecodeContext context, Head head,
                                        Arrangement arrangement)
{
    return std::make_unique<DetectionDecoder>(family, std::move(context), std::move(head),
                                              std::move(arrangement));
}

} // namespace nnpipe

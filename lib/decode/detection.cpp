#include "decode/detection.h"

#include <algorithm>
#include <cmath>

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

        const Box picture = Box::of(geometry.picture);
        std::erase_if(candidates, [&](const Candidate &candidate) {
            return !std::isfinite(candidate.box.area() + candidate.angle) ||
                   candidate.bounds().intersected(picture).empty();
        });

        std::vector<Candidate> wanted;
        std::ranges::copy_if(
            candidates, std::back_inserter(wanted),
            [&](const Candidate &candidate) { return isWanted(candidate.classId); });
        const bool filtered = wanted.size() < candidates.size();

        std::vector<Detection> &detections = listOf(results.detections);
        int room = settings().maxDetections.valueOr(kMostDetections);
        for (const Candidate &best : suppress(std::move(wanted))) {
            Detection detection = detectionOf(best, reader, geometry);
            if (room > 0)
                addInstanceMask(arrangement_, outputs, best, geometry, detection);
            (room-- > 0 ? detections : results.overLimit).push_back(std::move(detection));
        }
        sortByScore(detections);

        /* A second pass, since a class that is left out must not suppress one that is wanted. */
        for (const Candidate &best :
             filtered ? suppress(std::move(candidates)) : std::vector<Candidate>()) {
            if (!isWanted(best.classId))
                results.excluded.push_back(detectionOf(best, reader, geometry));
        }
    }

    std::vector<Candidate> suppress(std::vector<Candidate> candidates) const
    {
        return selectBest(std::move(candidates), head_.suppression, head_.iou, kMostDetections);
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

/* Text detectors that were trained with differentiable binarisation (DB), such as PaddleOCR's. */

#include <algorithm>
#include <cmath>

#include <opencv2/imgproc.hpp>

#include "decode/families/family.h"
#include "decode/map_shape.h"

namespace nnpipe {

namespace {

/* These three are RapidOCR's. The sides are in cells of the map. */
constexpr float kLeastTextCell = 0.3F;
constexpr float kShortestTextSide = 3;
constexpr float kUnclipRatio = 1.6F;

std::array<cv::Point2f, 4> cornersOf(const cv::RotatedRect &rectangle)
{
    std::array<cv::Point2f, 4> corners;
    rectangle.points(corners.data());
    return corners;
}

float meanInside(const cv::Mat1f &scores, const cv::RotatedRect &rectangle)
{
    const cv::Rect bounds = rectangle.boundingRect() & cv::Rect({}, scores.size());
    std::vector<cv::Point> outline;
    for (const cv::Point2f &corner : cornersOf(rectangle))
        outline.emplace_back(static_cast<int>(corner.x) - bounds.x,
                             static_cast<int>(corner.y) - bounds.y);
    cv::Mat1b inside(bounds.size(), 0);
    cv::fillConvexPoly(inside, outline, 1);
    return static_cast<float>(cv::mean(scores(bounds), inside)[0]);
}

/*
 * The model is trained to mark a shrunken copy of each line. PaddleOCR grows it in whole cells, and
 * doubtful readings agree with its own only if the rounding does.
 */
cv::RotatedRect unclipped(const cv::RotatedRect &rectangle)
{
    constexpr int kDirections = 64;
    const cv::Size2f size = rectangle.size;
    const double growth = kUnclipRatio * size.area() / (2 * (size.width + size.height));
    std::vector<cv::Point> outline;
    for (const cv::Point2f &corner : cornersOf(rectangle)) {
        const cv::Point2d whole(std::trunc(corner.x), std::trunc(corner.y));
        for (int step = 0; step < kDirections; step++) {
            const double angle = CV_PI * (rectangle.angle / 180 + 2.0 * step / kDirections);
            outline.emplace_back(whole + growth * cv::Point2d(std::cos(angle), std::sin(angle)));
        }
    }
    return cv::minAreaRect(outline);
}

/* In whole pixels, so that a straight line is cut out as it is. The first is the top left one. */
Polygon cornersInFrame(const cv::RotatedRect &rectangle, const Transform &toFrame, const Box &seen)
{
    Polygon corners;
    for (const cv::Point2f &corner : cornersOf(rectangle)) {
        const Point point = toFrame.apply(Point{corner.x, corner.y});
        corners.push_back({std::clamp(std::round(point.x), seen.x1, seen.x2),
                           std::clamp(std::round(point.y), seen.y1, seen.y2)});
    }
    std::ranges::rotate(
        corners, std::ranges::min_element(corners, {}, [](Point one) { return one.x + one.y; }));
    return corners;
}

class DbDecoder final : public Decoder
{
public:
    using Decoder::Decoder;

private:
    void decodeFrame(const Tensors &outputs, const InputMapping &mapping,
                     Predictions &results) override
    {
        const std::optional<MapShape> shape = mapShapeOf(context(), outputs);
        if (!shape || shape->channels != 1)
            refuseOutputs(outputs);
        matchLabels(1);
        const cv::Mat1f scores = scoresOf(outputs[0], shape->size);
        cv::Mat1b marked = scores > kLeastTextCell;
        cv::dilate(marked, marked, cv::Mat1b::ones(2, 2));
        std::vector<std::vector<cv::Point>> contours;
        cv::findContours(marked, contours, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);

        const Transform toFrame = Transform::between(Box::of(shape->size), mapping.extent());
        std::vector<Detection> found;
        for (const std::vector<cv::Point> &contour : contours) {
            const cv::RotatedRect core = cv::minAreaRect(contour);
            if (std::min(core.size.width, core.size.height) < kShortestTextSide)
                continue;
            Detection line = {categoryOf(0), meanInside(scores, core)};
            line.corners = cornersInFrame(unclipped(core), toFrame, Box::of(mapping.source));
            line.box = Box::around(line.corners);
            if (line.score >= threshold() && !line.box.empty())
                found.push_back(std::move(line));
        }
        addDetections(std::move(found), results);
    }

    cv::Mat1f scoresOf(const Tensor &output, Size size)
    {
        cv::Mat1f scores(size.height, size.width);
        output.copyReals(scores[0]);
        double least = 0;
        double most = 0;
        cv::minMaxLoc(scores, &least, &most);
        logits_ = logits_ || least < -0.02 || most > 1.02;
        if (settings().activation ? *settings().activation != Activation::None : logits_)
            std::transform(scores[0], scores[0] + scores.total(), scores[0], sigmoid);
        return scores;
    }

    bool logits_ = false;
};

std::optional<FamilyMatch> readDb(const DecodeContext &context, const Tensors &outputs)
{
    const std::optional<MapShape> shape = mapShapeOf(context, outputs);
    if (!shape || shape->channels != 1)
        return std::nullopt;
    return FamilyMatch{.score = kOnlyIfNamed,
                       .preprocessing = {.side = 736},
                       .create = create<DbDecoder>,
                       .classes = 1};
}

} // namespace

Family dbFamily()
{
    return {.name = "db",
            .task = Task::OrientedDetection,
            .threshold = 0.5F,
            .wants = "an output with one score for each pixel (1x1xHxW)",
            .read = readDb,
            .takesAnySize = true};
}

} // namespace nnpipe

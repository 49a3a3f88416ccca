#include <fmt/core.h>
#include <opencv2/imgproc.hpp>

#include "draw/overlay.h"
#include "rounds.h"
#include "scene.h"

namespace nnpipe::test {
namespace {

constexpr Size kFrame = {1920, 1080};
constexpr int kMaskSide = 257;

FrameResults boxesOf(int count)
{
    FrameResults results(kFrame);
    std::vector<Detection> &detections = results.detections.emplace();
    for (int i = 0; i < count; i++)
        detections.push_back(
            {{"net", i % 20, i % 2 ? "person" : "bicycle"},
             0.95F - static_cast<float>(i % 20) / 100,
             Transform::between({0, 0, 1, 1}, Box::of(kFrame)).apply(objectNumber(i, count))});
    return results;
}

std::shared_ptr<const ClassMap> blobs()
{
    ClassMap map = {{kMaskSide, kMaskSide}, {}, Box::of(kFrame), Box::of(kFrame)};
    for (int y = 0; y < kMaskSide; y++) {
        for (int x = 0; x < kMaskSide; x++)
            map.ids.push_back(
                classAt(static_cast<float>(x) / kMaskSide, static_cast<float>(y) / kMaskSide));
    }
    return std::make_shared<const ClassMap>(std::move(map));
}

/* Lines, plates and letters of the size that ours have. Its letters are not smoothed, which is
 * faster. */
void drawWithOpenCv(const cv::Mat &picture, const FrameResults &results, int shrink,
                    const cv::Scalar &color, bool hasText)
{
    for (const Detection &found : results.detections.value_or(std::vector<Detection>())) {
        const cv::Rect box(cv::Point2f(found.box.x1, found.box.y1) / shrink,
                           cv::Point2f(found.box.x2, found.box.y2) / shrink);
        const std::string text = fmt::format("{} {:.0f}%", found.category.label, found.score * 100);
        const int width = cv::getTextSize(text, cv::FONT_HERSHEY_SIMPLEX, 0.9, 2, nullptr).width;
        /* Four filled sides are faster than one thick outline. */
        const int line = 4 / shrink;
        for (const cv::Rect &part :
             {cv::Rect(box.x, box.y, box.width, line),
              cv::Rect(box.x, box.br().y - line, box.width, line),
              cv::Rect(box.x, box.y, line, box.height),
              cv::Rect(box.br().x - line, box.y, line, box.height),
              cv::Rect(box.x, box.y - 40 / shrink, (width + 20) / shrink, 44 / shrink)})
            cv::rectangle(picture, part, color, cv::FILLED);
        if (hasText)
            cv::putText(picture, text, box.tl() + cv::Point(10, -8), cv::FONT_HERSHEY_SIMPLEX, 0.9,
                        cv::Scalar::all(235), 2);
    }
}

cv::Mat lumaOf(const Image &frame)
{
    return {kFrame.height, kFrame.width, CV_8UC1, frame.components[0].data};
}

cv::Mat chromaOf(const Image &frame)
{
    return {kFrame.height / 2, kFrame.width / 2, CV_8UC2, frame.components[1].data};
}

/* The mask is scaled by nearest neighbour, which is faster than ours needs to be. */
class Conversion
{
public:
    void draw(const Image &frame, const FrameResults &results)
    {
        cv::cvtColorTwoPlane(lumaOf(frame), chromaOf(frame), rgb_, cv::COLOR_YUV2RGB_NV12);
        const std::vector<uint16_t> &ids = results.classMaps.at(0)->ids;
        std::ranges::transform(ids, colors_.begin(),
                               [](uint16_t id) { return cv::Vec3b(id * 16, id * 8, id * 4); });
        cv::resize(colors_, large_, rgb_.size(), 0, 0, cv::INTER_NEAREST);
        cv::addWeighted(rgb_, 0.5, large_, 0.5, 0, rgb_);
        drawWithOpenCv(rgb_, results, 1, {255, 100, 50}, true);

        cv::cvtColor(rgb_, planar_, cv::COLOR_RGB2YUV_I420);
        planar_.rowRange(0, kFrame.height).copyTo(lumaOf(frame));
        const cv::Size half = chromaOf(frame).size();
        uint8_t *blue = planar_.ptr(kFrame.height);
        cv::merge(std::array{cv::Mat(half, CV_8U, blue), cv::Mat(half, CV_8U, blue + half.area())},
                  chromaOf(frame));
    }

private:
    cv::Mat_<cv::Vec3b> colors_ = cv::Mat_<cv::Vec3b>(kMaskSide, kMaskSide);
    cv::Mat rgb_, large_, planar_;
};

} // namespace

void raceDrawing()
{
    if (!isWanted("draw 20 boxes") && !isWanted("draw boxes and a mask"))
        return;
    FrameRing ring("NV12", kFrame);
    Overlay overlay;
    const auto ours = [&](const FrameResults &results) {
        return [&, results](size_t i) {
            Canvas canvas(ring.image(i), Rect::of(kFrame));
            overlay.draw(canvas, results, {});
        };
    };

    FrameResults results = boxesOf(20);
    const auto onPlanes = [&](size_t i) {
        drawWithOpenCv(lumaOf(ring.image(i)), results, 1, {120}, true);
        drawWithOpenCv(chromaOf(ring.image(i)), results, 2, {90, 200}, false);
    };
    race("draw 20 boxes", ring.count(),
         {{"ours", ours(results)},
          {"OpenCV on the planes", onPlanes},
          {"ours, 200 boxes", ours(boxesOf(200))}});

    results.classMaps = {blobs()};
    Conversion conversion;
    race("draw boxes and a mask", ring.count(),
         {{"ours", ours(results)},
          {"OpenCV through RGB", [&](size_t i) { conversion.draw(ring.image(i), results); }}});
}

} // namespace nnpipe::test

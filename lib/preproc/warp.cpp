#include "preproc/warp.h"

#include <cmath>

#include <opencv2/imgproc.hpp>

#include "preproc/preprocessor.h"

namespace nnpipe {

Rect Warp::boundsIn(Size frame) const
{
    /* As far as bicubic interpolation reaches. */
    constexpr float kReach = 3;
    const Box box = Box::around(corners).grown(kReach).intersected(Box::of(frame));
    if (box.empty())
        return {};
    const auto left = static_cast<int>(box.x1);
    const auto top = static_cast<int>(box.y1);
    return {left, top, static_cast<int>(std::ceil(box.x2)) - left,
            static_cast<int>(std::ceil(box.y2)) - top};
}

Picture rgbOf(const Image &image, const Rect &part, Size size)
{
    const InputSpec spec = {.size = size, .layout = Layout::Nhwc, .type = DataType::UInt8};
    TensorMemory pixels(spec.bytes());
    Preprocessor(spec).run(image, part, pixels);
    return {size, {pixels.data(), pixels.data() + spec.bytes()}};
}

Picture warped(const Image &image, const Rect &frame, const Warp &warp)
{
    const Rect bounds = warp.boundsIn(frame.size());
    Picture source = rgbOf(image, bounds.shifted(frame.x, frame.y), bounds.size());

    /* OpenCV has a pixel's centre, and not its corner, at whole numbers. */
    const Box all = Box::of(warp.size);
    const std::array<Point, 4> own = {{{0, 0}, {all.x2, 0}, {all.x2, all.y2}, {0, all.y2}}};
    std::array<cv::Point2f, 4> from;
    std::array<cv::Point2f, 4> to;
    for (size_t i = 0; i < own.size(); i++) {
        from[i] = {own[i].x - 0.5F, own[i].y - 0.5F};
        to[i] = {warp.corners[i].x - static_cast<float>(bounds.x) - 0.5F,
                 warp.corners[i].y - static_cast<float>(bounds.y) - 0.5F};
    }

    Picture result = {warp.size};
    result.rgb.resize(size_t{3} * warp.size.width * warp.size.height);
    const bool isText = warp.style == Warp::Style::Text;
    cv::warpPerspective(cv::Mat(bounds.height, bounds.width, CV_8UC3, source.rgb.data()),
                        cv::Mat(warp.size.height, warp.size.width, CV_8UC3, result.rgb.data()),
                        cv::getPerspectiveTransform(from.data(), to.data()),
                        {warp.size.width, warp.size.height},
                        (isText ? cv::INTER_CUBIC : cv::INTER_LINEAR) | cv::WARP_INVERSE_MAP,
                        isText ? cv::BORDER_REPLICATE : cv::BORDER_CONSTANT);
    return result;
}

} // namespace nnpipe

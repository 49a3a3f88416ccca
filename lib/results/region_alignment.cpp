#include "results/region_alignment.h"

#include <algorithm>
#include <complex>

namespace nnpipe {

namespace {

/* A place in the upright picture with square pixels. A product of two turns and scales. */
using Spot = std::complex<double>;
using Quad = std::array<Spot, 4>;

struct UprightView {
    Size frame;
    DisplayGeometry display;

    Spot spotOf(Point point) const
    {
        const Point turned = display.orientation.apply(point, frame);
        return {turned.x * display.uprightPixelAspect(), turned.y};
    }

    std::array<Point, 4> inFrame(const Quad &quad) const
    {
        std::array<Point, 4> corners;
        std::ranges::transform(quad, corners.begin(), [&](Spot spot) {
            const Point point = {static_cast<float>(spot.real() / display.uprightPixelAspect()),
                                 static_cast<float>(spot.imag())};
            return display.orientation.inverse().apply(point, display.orientation.apply(frame));
        });
        return corners;
    }
};

/* PaddleOCR's classifier of directions has this class. */
bool isUpsideDown(const Detection &line)
{
    constexpr float kSure = 0.9F;
    return line.children && line.children->classifications &&
           std::ranges::any_of(*line.children->classifications, [](const Classification &one) {
               return one.category.label == "180" && one.score > kSure;
           });
}

/* Clockwise from the top left corner. A wide input has a long side at its top. */
Quad inReadingOrder(Quad quad, bool wideInput)
{
    constexpr double kLeastLineAspect = 1.5;
    if ((std::conj(quad[1] - quad[0]) * (quad[3] - quad[0])).imag() < 0)
        std::ranges::reverse(quad);
    const auto edge = [&](size_t i) { return quad[(i + 1) % 4] - quad[i % 4]; };
    size_t top = 0;
    for (size_t i = 1; i < quad.size(); i++)
        top = std::abs(std::arg(edge(i))) < std::abs(std::arg(edge(top))) ? i : top;

    /* A line that is all but vertical is read downwards, and any other from the left. */
    const Spot down = edge(top + 1);
    if (wideInput && std::abs(down) >= kLeastLineAspect * std::abs(edge(top)))
        top += -down.real() > edge(top).real() ? 3 : 1;
    std::ranges::rotate(quad, quad.begin() + top % 4);
    return quad;
}

std::optional<Warp> alongCorners(const Detection &parent, const InputPlan &plan,
                                 const UprightView &view)
{
    constexpr double kLongestCropSide = 8192;
    Quad quad;
    if (parent.corners.size() != quad.size())
        return std::nullopt;
    std::ranges::transform(parent.corners, quad.begin(),
                           [&](Point one) { return view.spotOf(one); });
    quad = inReadingOrder(quad, plan.shape.size.width >= 2 * plan.shape.size.height);
    /* OpenCV, and so every text reader's own code, turns a crop about its first pixel's centre. */
    const Spot half(0.5, 0.5);
    const Spot shift = half - half * std::polar(1.0, std::arg(quad[1] - quad[0]));
    for (Spot &corner : quad)
        corner += shift;
    if (isUpsideDown(parent))
        std::ranges::rotate(quad, quad.begin() + 2);
    const Spot centre = (quad[0] + quad[1] + quad[2] + quad[3]) / 4.0;
    for (Spot &corner : quad)
        corner = centre + (corner - centre) * (1.0 + 2 * *plan.settings.regionMargin);

    const double width = std::max(std::abs(quad[1] - quad[0]), std::abs(quad[2] - quad[3]));
    const double height = std::max(std::abs(quad[3] - quad[0]), std::abs(quad[2] - quad[1]));
    if (!(width >= 1 && height >= 1))
        return std::nullopt;
    const double scale = std::min(1.0, kLongestCropSide / std::max(width, height));
    const auto pixels = [&](double side) {
        return std::max(1, static_cast<int>(side * scale + 1e-3));
    };
    return Warp{view.inFrame(quad), {pixels(width), pixels(height)}, Warp::Style::Text};
}

/* Where the first of `count` keypoints belong in the input. Empty if that is not known. */
std::vector<Spot> templateFor(size_t count, const InputPlan &plan)
{
    /* InsightFace's eyes, nose and corners of the mouth, as indices of pixels in 112x112. */
    constexpr std::array<Spot, 5> kArcFace = {{{38.2946, 51.6963},
                                               {73.5318, 51.5014},
                                               {56.0252, 71.7366},
                                               {41.5493, 92.3655},
                                               {70.7299, 92.2041}}};
    constexpr size_t kOfBlazeFace = 6;
    const std::vector<float> &stated = *plan.settings.regionPoints;
    std::vector<Spot> spots;
    for (size_t i = 0; i < stated.size(); i += 2)
        spots.emplace_back(stated[i], stated[i + 1]);
    if (!spots.empty())
        return spots.size() <= count ? spots : std::vector<Spot>();

    if (count == kArcFace.size())
        spots.assign(kArcFace.begin(), kArcFace.end());
    else if (count == kOfBlazeFace)
        spots = {kArcFace[0], kArcFace[1], kArcFace[2], (kArcFace[3] + kArcFace[4]) / 2.0};
    const Size input = plan.shape.size;
    for (Spot &spot : spots)
        spot =
            (spot + Spot(0.5, 0.5)) * (input.height / 112.0) + (input.width - input.height) / 2.0;
    return spots;
}

/* By the turn, scale and shift that bring the keypoints nearest to the template. */
std::optional<Warp> byKeypoints(const Detection &parent, const InputPlan &plan,
                                const UprightView &view)
{
    const PreprocessSettings &settings = plan.settings;
    const std::vector<Spot> wanted = templateFor(parent.keypoints.size(), plan);
    if (wanted.empty() && (settings.regionAlign || settings.regionPoints))
        throw Error(ErrorKind::Settings,
                    "{}: the detections of {} have {} keypoints. Use a face detector with 5 or 6, "
                    "or set region-points to where the first of them are to lie.",
                    settings.regionPoints ? settings.regionPoints.origin()
                                          : settings.regionAlign.origin(),
                    parent.category.model, parent.keypoints.size());

    Spot from;
    Spot to;
    const auto count = static_cast<double>(wanted.size());
    for (size_t i = 0; i < wanted.size(); i++) {
        from += view.spotOf(parent.keypoints[i].position) / count;
        to += wanted[i] / count;
    }
    Spot agreement;
    double spread = 0;
    for (size_t i = 0; i < wanted.size(); i++) {
        const Spot found = view.spotOf(parent.keypoints[i].position) - from;
        agreement += std::conj(found) * (wanted[i] - to);
        spread += std::norm(found);
    }
    if (!(std::abs(agreement) > 0))
        return std::nullopt;

    const Size size = plan.shape.size;
    Quad quad = {Spot(), Spot(size.width, 0), Spot(size.width, size.height), Spot(0, size.height)};
    for (Spot &corner : quad)
        corner = from + (corner - to) * spread / agreement;
    return Warp{view.inFrame(quad), size, Warp::Style::Face};
}

} // namespace

std::optional<Warp> alignmentOf(const Detection &parent, const InputPlan &plan, Size frame,
                                const DisplayGeometry &display)
{
    if (plan.alignment == RegionAlign::None)
        return std::nullopt;
    const UprightView view = {frame, display};
    const std::optional<Warp> warp = plan.alignment == RegionAlign::Corners
                                         ? alongCorners(parent, plan, view)
                                         : byKeypoints(parent, plan, view);
    return warp && !warp->boundsIn(frame).empty() ? warp : std::nullopt;
}

} // namespace nnpipe

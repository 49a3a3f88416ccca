#include "decode/instance_mask.h"

#include <algorithm>
#include <cmath>

#include <opencv2/imgproc.hpp>

namespace nnpipe {

namespace {

/*
 * The sum of the prototypes, weighted by the candidate's coefficients, in some of their cells. A
 * head with no coefficients has a prototype for each row.
 */
cv::Mat1f logitsIn(const Rect &cells, const TableView &prototypes, const Tensors &outputs,
                   const Columns &coefficients, size_t row)
{
    cv::Mat1f logits(cells.height, cells.width, 0.0F);
    const Tensor &tensor = outputs[prototypes.columns.output];
    const Quantization quantization = tensor.info.quantization;
    tensor.visit([&](const auto *data) {
        const size_t end = coefficients ? coefficients.count : row + 1;
        for (size_t channel = coefficients ? 0 : row; channel < end; channel++) {
            const float weight = coefficients ? coefficients.real(outputs, row, channel) : 1;
            for (int y = 0; y < cells.height; y++) {
                const size_t first =
                    static_cast<size_t>(cells.y + y) * prototypes.cells.width + cells.x;
                float *out = logits[y];
                for (int x = 0; x < cells.width; x++)
                    out[x] += weight * quantization.toReal(static_cast<float>(
                                           data[prototypes.columns.indexOf(first + x, channel)]));
            }
        }
    });
    return logits;
}

Rect wholePixelsAround(const Box &box, int margin)
{
    const int left = static_cast<int>(std::floor(box.x1)) - margin;
    const int top = static_cast<int>(std::floor(box.y1)) - margin;
    return {left, top, static_cast<int>(std::ceil(box.x2)) + margin - left,
            static_cast<int>(std::ceil(box.y2)) + margin - top};
}

} // namespace

void addInstanceMask(const OutputLayout &outputLayout, const Tensors &outputs,
                     const Candidate &candidate, const InputMapping &mapping, Detection &detection)
{
    if (!outputLayout.prototypes)
        return;
    const TableView &prototypes = *outputLayout.prototypes;
    const Rect pixels =
        wholePixelsAround(candidate.bounds().intersected(Box::of(mapping.picture)), 0);
    const Transform toCells =
        Transform::between(Box::of(mapping.tensor), Box::of(prototypes.cells));
    const Rect cells = wholePixelsAround(toCells.apply(Box::of(pixels)), 1)
                           .intersected(Rect::of(prototypes.cells));
    const cv::Mat1f logits =
        logitsIn(cells, prototypes, outputs, outputLayout.blocks[candidate.block].parts[Part::Mask],
                 candidate.row);

    /* The logits are interpolated at the input's pixels before they are cut at a score of 0.5. */
    const Point first = toCells.apply(
        Point{static_cast<float>(pixels.x) + 0.5F, static_cast<float>(pixels.y) + 0.5F});
    const cv::Matx23d sampling(toCells.scaleX, 0, first.x - 0.5 - cells.x, 0, toCells.scaleY,
                               first.y - 0.5 - cells.y);
    cv::Mat1f fine;
    cv::warpAffine(logits, fine, sampling, {pixels.width, pixels.height},
                   cv::INTER_LINEAR | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);
    const cv::Mat1b inside = fine > 0;

    const Transform toFrame = mapping.tensorToFrame();
    const auto id = static_cast<uint16_t>(candidate.classId);
    const uint16_t outsideId = id == 0 ? 1 : 0;
    ClassMap mask{pixels.size(), {},        toFrame.apply(Box::of(pixels)),
                  detection.box, outsideId, detection.category.model};
    mask.ids.resize(inside.total());
    std::transform(inside.data, inside.data + inside.total(), mask.ids.begin(),
                   [&](uint8_t set) { return set ? id : outsideId; });
    detection.mask = std::make_shared<const ClassMap>(std::move(mask));
    detection.polygons = outlinesOf(*detection.mask);
}

std::vector<Polygon> outlinesOf(const ClassMap &mask)
{
    const cv::Mat inside = cv::Mat(mask.ids).reshape(1, mask.size.height) != mask.background;
    std::vector<std::vector<cv::Point>> contours;
    cv::findContours(inside, contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
    const Transform toFrame = Transform::between(Box::of(mask.size), mask.extent);
    std::vector<Polygon> outlines;
    for (const std::vector<cv::Point> &contour : contours) {
        if (contour.size() < 3)
            continue;
        Polygon &polygon = outlines.emplace_back();
        for (const cv::Point &point : contour)
            polygon.push_back(toFrame.apply(
                Point{static_cast<float>(point.x) + 0.5F, static_cast<float>(point.y) + 0.5F}));
    }
    return outlines;
}

} // namespace nnpipe

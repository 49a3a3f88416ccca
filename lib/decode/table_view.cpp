#include "decode/table_view.h"

#include <algorithm>
#include <optional>

namespace nnpipe {

namespace {

constexpr int kLargestStride = 1024;
constexpr size_t kMostAnchors = 16;

/* 0 if no stride gives these cells. */
int strideOf(Size cells, Size input)
{
    for (const bool roundsUp : {true, false}) {
        for (int stride = 1; stride <= kLargestStride; stride *= 2) {
            const Size whole = {input.width / stride, input.height / stride};
            if (cells == (roundsUp ? cellsAt(input, stride) : whole))
                return stride;
        }
    }
    const int stride = std::max(1, input.width / cells.width);
    return cells == cellsAt(input, stride) ? stride : 0;
}

/* `axes` names each dimension: a for anchors, c for channels, and h directly before w. */
std::optional<TableView> gridView(size_t index, const std::vector<size_t> &dims,
                                  std::string_view axes, Size input)
{
    const auto stepOf = [&](char axis) {
        size_t step = 1;
        for (size_t later = axes.find(axis) + 1; later < dims.size(); later++)
            step *= dims[later];
        return step;
    };
    const auto sizeOf = [&](char axis) { return dims.at(axes.find(axis)); };
    const size_t height = sizeOf('h');
    const size_t width = sizeOf('w');
    if (height == 0 || width == 0 || height > static_cast<size_t>(input.height) ||
        width > static_cast<size_t>(input.width))
        return std::nullopt;

    TableView view{{index, 0, stepOf('w'), stepOf('c'), sizeOf('c')},
                   width * height,
                   axes.back() == 'w',
                   {static_cast<int>(width), static_cast<int>(height)}};
    view.stride = strideOf(view.cells, input);
    if (axes.find('a') != std::string_view::npos) {
        view.anchors = sizeOf('a');
        view.anchorStride = stepOf('a');
    }
    return view.anchors > 0 && view.anchors <= kMostAnchors ? std::optional(view) : std::nullopt;
}

} // namespace

Size cellsAt(Size input, int stride)
{
    return {(input.width + stride - 1) / stride, (input.height + stride - 1) / stride};
}

std::vector<TableView> viewsOf(const Tensors &outputs, size_t index, Size input, int finestStride)
{
    const Shape &shape = outputs[index].info.shape;
    std::vector<size_t> dims(shape.begin(), shape.end());
    const bool batched = dims.size() >= 3 && dims[0] == 1;
    if (batched)
        dims.erase(dims.begin());

    std::vector<TableView> views;
    for (const std::string_view axes : {"hwc", "chw", "ahwc", "hwac", "achw"}) {
        if (axes.size() != dims.size() || (!batched && dims.size() == 4))
            continue;
        const std::optional<TableView> view = gridView(index, dims, axes, input);
        if (view && view->stride >= finestStride)
            views.push_back(*view);
    }

    std::erase(dims, 1);
    if (dims.size() > 2)
        return views;
    /* With one long dimension, the last is still the columns. */
    dims.insert(!shape.empty() && shape.back() == 1 ? dims.end() : dims.begin(), 2 - dims.size(),
                1);
    views.push_back({{index, 0, dims[1], 1, dims[1]}, dims[0], false});
    if (dims[0] * dims[1] != 1)
        views.push_back({{index, 0, 1, dims[1], dims[0]}, dims[1], true});
    return views;
}

} // namespace nnpipe

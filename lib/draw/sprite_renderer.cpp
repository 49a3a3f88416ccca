#include "draw/sprite_renderer.h"

#include <algorithm>
#include <utility>

namespace nnpipe {

namespace {

constexpr int kTileSide = 64;
constexpr ptrdiff_t kBgraBytes = 4;

} // namespace

void SpriteRenderer::render(const DisplayList &shapes, const Rect &bounds, const Receiver &receiver)
{
    if (const Size size = {bounds.right(), bounds.bottom()}; std::exchange(size_, size) != size)
        sheet_.assign(kBgraBytes * size.width * size.height, 0);

    /* Blending an opaque colour into transparent black gives premultiplied alpha. */
    Image sheet = {size_, ColorModel::Rgb};
    for (size_t i = 0; const int offset : {2, 1, 0, 3})
        sheet.components.at(i++) = {sheet_.data() + offset, kBgraBytes * size_.width, kBgraBytes};
    Canvas canvas(sheet, bounds);
    renderer_.render(shapes, canvas);

    const ptrdiff_t columns = (size_.width + kTileSide - 1) / kTileSide;
    const int rows = (size_.height + kTileSide - 1) / kTileSide;
    std::vector<uint8_t> touched(columns * rows);
    for (const Rect &extent : extentsOf(shapes, bounds)) {
        for (int row = extent.y / kTileSide; row * kTileSide < extent.bottom(); row++)
            std::fill(touched.begin() + row * columns + extent.x / kTileSide,
                      touched.begin() + row * columns + (extent.right() - 1) / kTileSide + 1, 1);
    }
    for (int row = 0; row < rows; row++) {
        const auto first = touched.begin() + row * columns;
        const auto last = first + columns;
        for (auto from = std::find(first, last, 1); from != last;) {
            const auto to = std::find(from, last, 0);
            const Rect run = {static_cast<int>(from - first) * kTileSide, row * kTileSide,
                              static_cast<int>(to - from) * kTileSide, kTileSide};
            cutOut(run.intersected(bounds), receiver);
            from = std::find(to, last, 1);
        }
    }
}

void SpriteRenderer::cutOut(const Rect &part, const Receiver &receiver)
{
    sprite_.clear();
    for (ptrdiff_t y = part.y; y < part.bottom(); y++) {
        const auto row = sheet_.begin() + (y * size_.width + part.x) * kBgraBytes;
        sprite_.insert(sprite_.end(), row, row + part.width * kBgraBytes);
        std::fill_n(row, part.width * kBgraBytes, 0);
    }
    if (std::ranges::any_of(sprite_, std::identity()))
        receiver(part, sprite_);
}

} // namespace nnpipe

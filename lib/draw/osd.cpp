#include "draw/osd.h"

#include <algorithm>

namespace nnpipe {

namespace {

constexpr Color kAccent = {0, 194, 255};
constexpr Color kMuted = {176, 184, 196};
constexpr uint8_t kPlateAlpha = 190;

/* About 24 pixels on 1080 lines. */
int textSizeFor(const Canvas &canvas)
{
    return std::clamp(canvas.bounds().height / 45, 11, 128);
}

bool isFree(const Canvas &canvas, const Rect &rect, const std::vector<Rect> &tiles)
{
    return rect.intersected(canvas.bounds()) == rect &&
           std::ranges::all_of(tiles,
                               [&](const Rect &tile) { return tile.intersected(rect).empty(); });
}

void stampOnPlate(Canvas &canvas, const AlphaMask &text, int x, int y)
{
    const int margin = text.size.height / 3;
    canvas.fill({x - margin, y, text.size.width + 2 * margin, text.size.height}, kInk, kPlateAlpha);
    canvas.blit(text, x, y, kWhite);
}

void drawGraph(Canvas &canvas, const Rect &frame, const std::vector<float> &history)
{
    canvas.fill(frame, kWhite, 28);
    const int bar = std::max(1, frame.width / static_cast<int>(Osd::kHistory));
    int x = frame.right() - bar * static_cast<int>(history.size());
    for (const float level : history) {
        const int height = static_cast<int>(std::clamp(level, 0.0F, 1.0F) * frame.height);
        canvas.fill(Rect{x, frame.bottom() - height, bar, height}.intersected(frame), kAccent);
        x += bar;
    }
}

} // namespace

void Osd::drawTitle(Canvas &canvas, const std::string &title, const std::vector<Rect> &tiles)
{
    if (title.empty())
        return;
    const Rect &all = canvas.bounds();
    const int size = textSizeFor(canvas);
    const auto text = render(title, size * 3 / 2, all.width * 9 / 10);
    const int x = all.x + (all.width - text->size.width) / 2;

    int room = all.height;
    for (const Rect &tile : tiles)
        room = std::min(room, tile.y - all.y);
    const int spare = room - text->size.height;
    if (spare >= 0)
        canvas.blit(*text, x, all.y + std::min(spare / 2, size), kWhite);
    else
        stampOnPlate(canvas, *text, x, all.y + size / 2);
}

void Osd::drawCaption(Canvas &canvas, const std::string &caption, const Rect &tile,
                      const std::vector<Rect> &tiles)
{
    const int size = textSizeFor(canvas);
    const auto text = render(caption, size, tile.width - size);
    const int height = text->size.height;
    /* The title is higher up, and needs about twice as much. */
    const int needed = tile.y < 4 * height ? 3 * height : height;
    if (isFree(canvas, {tile.x, tile.y - needed, text->size.width, needed}, tiles))
        canvas.blit(*text, tile.x, tile.y - height, kMuted);
    else if (tile.height >= 2 * height)
        stampOnPlate(canvas, *text, tile.x + height / 3, tile.bottom() - height);
}

void Osd::drawNotice(Canvas &canvas, const std::string &notice, const Rect &tile)
{
    canvas.fill(tile, kInk, 200);
    const auto text = render(notice, std::clamp(tile.height / 14, 11, 128), tile.width * 9 / 10);
    canvas.blit(*text, tile.x + (tile.width - text->size.width) / 2,
                tile.y + (tile.height - text->size.height) / 2, kWhite);
}

void Osd::drawGauges(Canvas &canvas, const std::vector<Gauge> &gauges, bool withGraphs)
{
    const Rect &all = canvas.bounds();
    const int size = textSizeFor(canvas) * 5 / 6;
    const int line = size * 3 / 2;
    const int rows = std::min(static_cast<int>(gauges.size()), all.height / 2 / line);
    if (rows == 0)
        return;

    /* Widths go up in steps, so that the panel does not twitch as its numbers change. */
    const auto widthOf = [&](const std::string &text) {
        return (render(text, size, all.width / 2)->size.width / (2 * size) + 1) * 2 * size;
    };
    int labels = 0;
    int values = 0;
    for (int row = 0; row < rows; row++) {
        labels = std::max(labels, std::min(widthOf(gauges[row].label), all.width / 4));
        values = std::max(values, widthOf(gauges[row].value));
    }
    const int graph = withGraphs ? std::max(1, size / 6) * static_cast<int>(kHistory) : 0;
    const int width = labels + values + graph + (withGraphs ? 3 : 2) * size;
    const Rect panel = {all.right() - width - size / 2, all.bottom() - rows * line - size * 3 / 2,
                        width, rows * line + size};
    canvas.fill(panel, kInk, kPlateAlpha);

    for (int row = 0; row < rows; row++) {
        const Gauge &gauge = gauges[row];
        const int y = panel.y + size / 2 + row * line;
        const int x = panel.x + size;
        canvas.blit(*render(gauge.label, size, labels), x, y, kMuted);
        canvas.blit(*render(gauge.value, size, values), panel.right() - size / 2 - values, y,
                    kWhite);
        if (withGraphs)
            drawGraph(canvas, {x + labels + size / 2, y + size / 6, graph, line - size / 3},
                      gauge.history);
    }
}

std::shared_ptr<const AlphaMask> Osd::render(std::string text, int size, int widest)
{
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' '; }, ' ');
    return text_.get(text, size, std::max(widest, size));
}

} // namespace nnpipe

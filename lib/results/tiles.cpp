#include "results/tiles.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace nnpipe {

namespace {

/* Two tiles' boxes are one object if they overlap this much in the strip that both tiles saw. */
constexpr float kLeastAgreement = 0.5F;
/* A cut box that lies this far inside a whole one is a piece of it, whatever its shape. */
constexpr float kLeastContained = 0.8F;
/* How far out a box's side may be, as a share of its tile. */
constexpr float kEdgeShare = 0.015F;

struct Piece {
    Detection *detection;
    size_t tile;
    Box seen;
    /* Whether it touches an edge of its tile that is not the area's. */
    bool cut;

    const Box &box() const { return detection->box; }
};

/* The pieces of one object. The first stands for it. */
struct Object {
    std::vector<Piece> pieces;
    Box bounds;
};

Point slackOf(const Box &seen)
{
    return {kEdgeShare * seen.width(), kEdgeShare * seen.height()};
}

Box grown(const Box &box, Point by)
{
    return box.grown(by.x, by.y);
}

bool isCut(const Box &box, const Box &seen, const Box &area)
{
    const Box reach = grown(box, slackOf(seen));
    return (seen.x1 > area.x1 && reach.x1 < seen.x1) || (seen.y1 > area.y1 && reach.y1 < seen.y1) ||
           (seen.x2 < area.x2 && reach.x2 > seen.x2) || (seen.y2 < area.y2 && reach.y2 > seen.y2);
}

/* How well the piece fits the object, or 0. One tile's boxes have been told apart by the model. */
float agreementOf(const Object &object, const Piece &piece)
{
    const Piece &lead = object.pieces.front();
    /* A sliver can be thinner than the error of a larger tile's box. */
    const Box shared = grown(object.bounds, slackOf(lead.seen)).intersected(piece.box());
    if (shared.empty() || lead.detection->category.classId != piece.detection->category.classId)
        return 0;

    float best = 0;
    bool rival = false;
    for (const Piece &other : object.pieces) {
        const Box both = other.seen.intersected(piece.seen);
        /* Two whole objects need no allowance for what a tile could not see. */
        const bool whole = !other.cut && !piece.cut;
        best = std::max(best,
                        whole ? other.box().iou(piece.box())
                              : other.box().intersected(both).iou(piece.box().intersected(both)));
        rival = rival || other.tile == piece.tile;
    }
    if (best > kLeastAgreement && !rival)
        return best;
    const bool contained =
        piece.cut && !lead.cut && !rival && shared.area() > kLeastContained * piece.box().area();
    return contained ? kLeastAgreement : 0;
}

/* Whole ones come first, so that an object which some tile saw whole has that tile's box. */
std::vector<Piece> piecesOf(std::vector<TilePredictions> &tiles)
{
    Box area = Box::of(tiles.front().mapping.source);
    for (const TilePredictions &tile : tiles)
        area = area.united(Box::of(tile.mapping.source));

    std::vector<Piece> pieces;
    for (size_t i = 0; i < tiles.size(); i++) {
        const Box seen = Box::of(tiles[i].mapping.source);
        for (Detection &detection : tiles[i].detections)
            pieces.push_back({&detection, i, seen, isCut(detection.box, seen, area)});
    }
    std::ranges::stable_sort(pieces, [](const Piece &a, const Piece &b) {
        return a.cut != b.cut ? b.cut : a.detection->score > b.detection->score;
    });
    return pieces;
}

/* A piece in the middle of a long object may link two that did not meet. */
void join(std::vector<Object> &objects, const Piece &piece)
{
    Object *best = nullptr;
    float most = 0;
    for (Object &object : objects) {
        const float agreement = agreementOf(object, piece);
        if (agreement > most) {
            best = &object;
            most = agreement;
        }
    }
    if (!best) {
        objects.push_back({{piece}, piece.box()});
        return;
    }
    best->pieces.push_back(piece);
    if (!best->pieces.front().cut)
        return;

    best->bounds = best->bounds.united(piece.box());
    const auto sharesTile = [&](const Piece &one) {
        return std::ranges::find(best->pieces, one.tile, &Piece::tile) != best->pieces.end();
    };
    for (Object &other : objects) {
        if (&other == best || !other.pieces.front().cut || agreementOf(other, piece) == 0 ||
            std::ranges::any_of(other.pieces, sharesTile))
            continue;
        std::ranges::move(other.pieces, std::back_inserter(best->pieces));
        best->bounds = best->bounds.united(other.bounds);
        other.pieces.clear();
    }
    std::erase_if(objects, [](const Object &object) { return object.pieces.empty(); });
}

} // namespace

Rect areaOf(const CropSettings &settings, Size drawnOn, Size frame)
{
    const Rect area = settings.area->intersected(Rect::of(drawnOn));
    if (area.empty())
        throw Error(
            ErrorKind::Settings,
            "{}: the area starts at {},{}, outside the frame of {}x{}. Give x, y, width and "
            "height in the frame's pixels.",
            settings.area.origin(), settings.area->x, settings.area->y, drawnOn.width,
            drawnOn.height);

    /* It is rounded outwards, so that no pixel of it goes unexamined. */
    const auto scaled = [](int64_t start, int64_t end, int from, int to) {
        const auto first = static_cast<int>(start * to / from);
        return std::pair(first, static_cast<int>((end * to + from - 1) / from) - first);
    };
    const auto [x, width] = scaled(area.x, area.right(), drawnOn.width, frame.width);
    const auto [y, height] = scaled(area.y, area.bottom(), drawnOn.height, frame.height);
    return {x, y, width, height};
}

std::vector<Rect> tilesOf(const Rect &area, Size grid, float overlap)
{
    const auto sideOf = [&](int length, int count) {
        return std::min(length,
                        static_cast<int>(std::ceil(length / (count - (count - 1.0) * overlap))));
    };
    const auto startOf = [](int room, int count, int index) {
        return count > 1 ? static_cast<int>(int64_t{room} * index / (count - 1)) : 0;
    };
    const Size size = {sideOf(area.width, grid.width), sideOf(area.height, grid.height)};

    std::vector<Rect> tiles;
    for (int row = 0; row < grid.height; row++) {
        for (int column = 0; column < grid.width; column++)
            tiles.push_back({area.x + startOf(area.width - size.width, grid.width, column),
                             area.y + startOf(area.height - size.height, grid.height, row),
                             size.width, size.height});
    }
    return tiles;
}

std::vector<Detection> mergeTiles(std::vector<TilePredictions> tiles)
{
    std::vector<Object> objects;
    for (const Piece &piece : piecesOf(tiles))
        join(objects, piece);

    std::vector<Detection> merged;
    for (const Object &object : objects) {
        float score = 0;
        for (const Piece &piece : object.pieces)
            score = std::max(score, piece.detection->score);
        Detection &detection = merged.emplace_back(std::move(*object.pieces.front().detection));
        detection.score = score;
        detection.box = object.bounds;
    }
    std::ranges::stable_sort(merged, std::greater(), &Detection::score);
    return merged;
}

} // namespace nnpipe

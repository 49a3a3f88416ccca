#pragma once

#include <map>
#include <utility>

#include "zones/settings.h"

namespace nnpipe {

/* `slack` is a share of the frame's size. */
bool fitsIn(const std::vector<Point> &points, Size frame, float slack = 0);

/* Points that overflow the earlier frame size and fit the present one refer to the latter. */
Size likelyFrameOf(const std::vector<Point> &points, Size earlier, Size present);

struct Drawing {
    std::vector<Point> points;
    Size drawnOn;
};

/*
 * Whether the points are an adjustment of the earlier ones, and so pixels of the same frame size.
 * They are if they keep one of those, or are near them and no nearer to where those are now.
 */
bool isAdjustment(const Drawing &earlier, const std::vector<Point> &points, Size present);

/* Points that are in use elsewhere on the same source, by their names. */
using KnownDrawings = std::multimap<std::string, Drawing>;

/* The frame size that new points refer to. It is the present one, unless they are known. */
Size frameOfNewPoints(const std::string &name, const std::vector<Point> &points,
                      const KnownDrawings &known, Size present);

/*
 * Lays the points of `ignore` and `ground` over frames. Pixels are those of the first frame that
 * the points met, as for zones. One thread may use it at a time.
 */
class PointLayouts
{
public:
    /* By the name of the area. That of the ground is empty. */
    using Drawings = std::map<std::string, Drawing>;

    std::vector<Point> layOut(const std::string &name, const std::vector<Point> &points,
                              Size frame);

    void restore(Drawings drawings) { drawings_ = std::move(drawings); }
    void setKnown(KnownDrawings known) { known_ = std::move(known); }
    /* Gives those that the settings still have, if any has been added since the last call. */
    std::optional<Drawings> takeChanged(const ZoneSpecs *ignored);

private:
    Drawings drawings_;
    KnownDrawings known_;
    bool changed_ = false;
};

/* The same for the `area` of one model. */
class AreaLayout
{
public:
    DrawnArea place(const Rect &area, Size frame);

    bool empty() const { return known_.empty(); }
    /* Those of any model on the same source. What is known already comes first. */
    void addKnown(const std::vector<DrawnArea> &areas);

private:
    std::vector<DrawnArea> known_;
};

} // namespace nnpipe

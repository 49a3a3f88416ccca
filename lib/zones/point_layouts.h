#pragma once

#include <map>
#include <utility>

#include "zones/settings.h"

namespace nnpipe {

/* `slack` is a share of the frame's size. */
bool fitsIn(const std::vector<Point> &points, Size frame, float slack = 0);

/* Pixels that keep one of the earlier points are an adjustment, and so of the same frame size. */
bool isAdjustment(const std::vector<Point> &earlier, const std::vector<Point> &points);

/* Points that overflow the earlier frame size and fit the present one refer to the latter. */
Size likelyFrameOf(const std::vector<Point> &points, Size earlier, Size present);

/*
 * Lays the points of `ignore` and `ground` over frames. Pixels are those of the first frame that
 * the points met, as for zones. One thread may use it at a time.
 */
class PointLayouts
{
public:
    struct Drawing {
        std::vector<Point> points;
        Size drawnOn;
    };

    /* By the name of the area. That of the ground is empty. */
    using Drawings = std::map<std::string, Drawing>;

    std::vector<Point> layOut(const std::string &name, const std::vector<Point> &points,
                              Size frame);

    void restore(Drawings drawings) { drawings_ = std::move(drawings); }
    /* Gives those that the settings still have, if any has been added since the last call. */
    std::optional<Drawings> takeChanged(const ZoneSpecs *ignored);

private:
    Drawings drawings_;
    bool changed_ = false;
};

/* The same for the `area` of one model. */
class AreaLayout
{
public:
    DrawnArea place(const Rect &area, Size frame);

    bool empty() const { return known_.empty(); }
    /* They may be those of several models. */
    void restore(std::vector<DrawnArea> areas) { known_ = std::move(areas); }

private:
    std::vector<DrawnArea> known_;
};

} // namespace nnpipe

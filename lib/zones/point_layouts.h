#pragma once

#include <map>
#include <utility>

#include "zones/settings.h"

namespace nnpipe {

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

} // namespace nnpipe

#include "decode/candidate.h"

#include <cmath>

namespace nnpipe {

std::array<Point, 4> Candidate::corners() const
{
    const Point centre = box.centre();
    const float cosine = std::cos(angle);
    const float sine = std::sin(angle);
    const auto corner = [&](float across, float down) {
        const float x = across * box.width() / 2;
        const float y = down * box.height() / 2;
        return Point{centre.x + x * cosine - y * sine, centre.y + x * sine + y * cosine};
    };
    return {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)};
}

Box Candidate::bounds() const
{
    return angle == 0 || box.empty() ? box : Box::around(corners());
}

} // namespace nnpipe

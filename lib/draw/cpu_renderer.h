#pragma once

#include <map>

#include "draw/canvas.h"
#include "draw/display_list.h"

namespace nnpipe {

/* Paints a display list into an image's own pixels. One thread may use it at a time. */
class CpuRenderer
{
public:
    void render(const DisplayList &shapes, Canvas &canvas);

private:
    const AlphaMask &discOf(float radius);

    /* By radius. */
    std::map<float, AlphaMask> discs_;
};

} // namespace nnpipe

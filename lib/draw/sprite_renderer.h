#pragma once

#include <functional>

#include "draw/cpu_renderer.h"

namespace nnpipe {

/*
 * Paints a display list into small transparent pictures, which something else lays over the video.
 * They do not overlap. One thread may use it at a time.
 */
class SpriteRenderer
{
public:
    /* Packed BGRA with premultiplied alpha. It is valid during the call. */
    using Receiver = std::function<void(const Rect &place, std::span<const uint8_t> bgra)>;

    void render(const DisplayList &shapes, const Rect &bounds, const Receiver &receiver);

private:
    void cutOut(const Rect &part, const Receiver &receiver);

    CpuRenderer renderer_;
    Size size_;
    /* The whole picture. It is transparent between two calls. */
    std::vector<uint8_t> sheet_;
    std::vector<uint8_t> sprite_;
};

} // namespace nnpipe

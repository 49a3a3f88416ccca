#pragma once

#include <vector>

#include "core/tensor_memory.h"
#include "draw/plane.h"

namespace nnpipe {

/* A copy of a frame that a model has examined, to compare later frames with. */
class ReferenceFrame
{
public:
    /* `bounds` is where the frame lies in the image. */
    ReferenceFrame(const Image &image, const Rect &bounds, MemoryPool &pool);

    /*
     * Returns boxes around all that has changed in a part of a later frame. The rest of that part
     * gets the reference's own pixels, so that a change too faint to notice cannot show anything.
     */
    std::vector<Box> restoreUnchanged(const Image &image, const Rect &bounds,
                                      const Rect &part) const;
    /* Gives all of the part the reference's pixels. Returns false if the format has changed. */
    bool restore(const Image &image, const Rect &bounds, const Rect &part) const;

private:
    bool hasLayoutOf(const std::vector<Plane> &planes, const Rect &bounds) const;

    Rect bounds_;
    std::shared_ptr<TensorMemory> memory_;
    /* Each starts with the first sample of the bounds. */
    std::vector<Plane> planes_;
};

} // namespace nnpipe

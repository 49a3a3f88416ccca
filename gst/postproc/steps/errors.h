#pragma once

#include "gst/postproc/step.h"

namespace nnpipe {

/* `found` says what the frame has in place of a model's outputs. */
[[noreturn]] inline void refuseFrame(const StepContext &context, const char *found)
{
    throw Error(
        ErrorKind::Pipeline,
        "{} found a frame with {}, but wanted a model's outputs. Link the elements in "
        "this order, with nothing between them that crops, flips or mixes: nnpreproc "
        "! nninfer model=... ! nnpostproc. To draw an application's results, set draw=true.",
        context.name, found);
}

[[noreturn]] inline void refuseLostResults(const StepContext &context)
{
    throw Error(
        ErrorKind::Pipeline,
        "{} cannot {}, since an element before it that crops, flips or mixes has dropped "
        "the results of an earlier nnpostproc. Move that element before the first nnpreproc "
        "or after the last nnpostproc. If the earlier one is to draw for itself, set "
        "draw=true on it.",
        context.name, context.settings->blurs() ? "blur" : "report or draw");
}

} // namespace nnpipe

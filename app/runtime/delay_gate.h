#pragma once

#include <condition_variable>

#include "app/runtime/context.h"
#include "app/runtime/delay_limit.h"
#include "app/runtime/frame_src.h"

namespace nnpipe::app {

/* Applies a DelayLimit to the live frames that leave a frame source. It has to outlive their
 * stream. */
class DelayGate
{
public:
    /* `holdsBack` is for models that take every frame, and so would queue them. */
    DelayGate(const Context &context, bool holdsBack) : context_(context), holdsBack_(holdsBack) {}

    void guard(FrameSrc &frameSrc);
    /* Before the pipeline stops. It lets go of the frame that waits, and discards later ones. */
    void close();
    /* From the thread on which frames leave the inference pipeline. */
    void noteDeparture(const Frame &frame);

private:
    bool admit(GstBuffer *buffer);

    const Context &context_;
    const bool holdsBack_;
    FrameSrc *frameSrc_ = nullptr;

    /* Guards the members below it. */
    std::mutex mutex_;
    std::condition_variable departed_;
    DelayLimit limit_;
    bool closed_ = false;
};

} // namespace nnpipe::app

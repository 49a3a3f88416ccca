#pragma once

#include <condition_variable>
#include <list>

#include "app/runtime/context.h"
#include "app/runtime/delay_limit.h"
#include "app/runtime/frame_src.h"

namespace nnpipe::app {

/* Applies a DelayLimit to the live frames that leave a frame source. It has to outlive their
 * stream. */
class DelayGate
{
public:
    /* `holdsBack` is for models and scripts that take every frame, and so would queue them. */
    DelayGate(const Context &context, bool holdsBack) : context_(context), holdsBack_(holdsBack) {}

    void guard(FrameSrc &frameSrc);
    /*
     * After that, for an nnpostproc that runs the user's code. If that becomes slow, the frames
     * that are inside already are too many. `noteDrop` is called for each that is dropped.
     */
    void guardUserCode(GstElement *nnpostproc, std::function<void()> noteDrop);
    /* Before the pipeline stops. It lets go of the frame that waits, and discards later ones. */
    void close();
    /* From the thread on which frames leave the inference pipeline. */
    void noteDeparture(const Frame &frame);

private:
    /* It belongs to the thread of its element. */
    struct UserCode {
        DelayGate &gate;
        std::function<void()> noteDrop;
        DelayLimit::Step last = {};
    };

    bool admit(GstBuffer *buffer);
    bool admit(UserCode &code, GstBuffer *buffer);

    const Context &context_;
    const bool holdsBack_;
    FrameSrc *frameSrc_ = nullptr;
    std::list<UserCode> userCode_;

    /* Guards the members below it. */
    std::mutex mutex_;
    std::condition_variable departed_;
    DelayLimit limit_;
    bool closed_ = false;
};

} // namespace nnpipe::app

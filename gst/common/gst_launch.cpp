#include "gst/common/gst_launch.h"

#include <unistd.h>

namespace nnpipe {

void waitForGstLaunch(GstElement *element)
{
    constexpr int kMostMilliseconds = 1000;
    const char *program = g_get_prgname();
    if (!program || !g_str_has_prefix(program, "gst-launch") || gettid() == getpid())
        return;
    GST_OBJECT_LOCK(element);
    const bool isStarting = GST_STATE_TARGET(element) == GST_STATE_PAUSED;
    GST_OBJECT_UNLOCK(element);
    /* A loop that runs owns its context. */
    for (int i = 0; isStarting && i < kMostMilliseconds && g_main_context_acquire(nullptr); i++) {
        g_main_context_release(nullptr);
        g_usleep(1000);
    }
}

} // namespace nnpipe

#include "gst/common/post_error.h"

#include <unistd.h>

namespace nnpipe {

namespace {

/*
 * gst-launch 1.22 ends on an error by quitting its main loop, and hangs if that has not begun yet.
 * A refusal at the first frame can be so early.
 */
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

} // namespace

void postError(GstElement *element, GQuark domain, int code, const char *text, StructurePtr details)
{
    const StringPtr valid(g_utf8_make_valid(text, -1));
    const Handle<GError, g_error_free> error(g_error_new_literal(domain, code, valid.get()));
    waitForGstLaunch(element);
    gst_element_post_message(element, gst_message_new_error_with_details(GST_OBJECT_CAST(element),
                                                                         error.get(), nullptr,
                                                                         details.release()));
}

} // namespace nnpipe

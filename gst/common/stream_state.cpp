#include "gst/common/stream_state.h"

namespace nnpipe {

namespace {

constexpr const char *kStateKey = "nnpipe-stream-state";

using SharedState = std::shared_ptr<StreamState>;

} // namespace

void StreamState::give(GstElement *element, SharedState state)
{
    g_object_set_data_full(G_OBJECT(element), kStateKey, new SharedState(std::move(state)),
                           [](gpointer own) { delete static_cast<SharedState *>(own); });
}

SharedState StreamState::givenTo(GstElement *element)
{
    const void *state = g_object_get_data(G_OBJECT(element), kStateKey);
    return state ? *static_cast<const SharedState *>(state) : nullptr;
}

} // namespace nnpipe

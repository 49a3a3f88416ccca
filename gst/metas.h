#pragma once

#include <memory>

#include <gst/gst.h>

#include "core/results.h"
#include "stream/pass.h"

namespace nnpipe {

/* What rides on a frame. The payload never changes, so copies of the buffer share it. */
template <typename Payload>
struct Rider {
    std::shared_ptr<const Payload> payload;
    /* Where the payload's frame lies in this buffer's. A scaler in between changes it. */
    Box place;
};

/* A buffer has at most one of each. Changing them needs a writable buffer. */
template <typename Payload>
class Meta
{
public:
    /* The payload is null if the buffer has none. */
    static Rider<Payload> get(GstBuffer *buffer);
    static void set(GstBuffer *buffer, Rider<Payload> rider);
    static void remove(GstBuffer *buffer);
};

/* From nnpreproc to nninfer it holds the inputs, and from there to nnpostproc the outputs. */
using InferenceMeta = Meta<FrameWork>;

/* What the nnpostproc elements so far have found. */
using ResultsMeta = Meta<Results>;

} // namespace nnpipe

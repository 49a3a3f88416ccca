#pragma once

#include <memory>

#include <gst/gst.h>

#include "core/results.h"
#include "schedule/inference_request.h"

/* The shared library's one symbol for the plugin. */
extern "C" __attribute__((visibility("default"))) const GstMetaInfo *
nnpipe_private_get_meta_info(gboolean ofResults);

namespace nnpipe {

class BorderingScalers;

/* What rides on a frame. The payload never changes, so copies of the buffer share it. */
template <typename Payload>
struct MetaPayload {
    std::shared_ptr<const Payload> payload;
    /* Where the payload's frame lies in this buffer's. A scaler in between changes it. */
    Box place;
    /* This buffer's frame. */
    Size frame;
    /* How many entries its analytics meta has, if they were all written from the payload. */
    size_t analyticsEntries = 0;
    std::shared_ptr<const BorderingScalers> scalers;
};

template <typename Payload>
struct RawMeta {
    GstMeta parent;
    MetaPayload<Payload> carried;

    static RawMeta *from(GstMeta *meta) { return reinterpret_cast<RawMeta *>(meta); }
};

/* A buffer has at most one of each. Changing them needs a writable buffer. */
template <typename Payload>
class Meta
{
public:
    /* The payload is null if the buffer has none. */
    static MetaPayload<Payload> get(GstBuffer *buffer);
    static void set(GstBuffer *buffer, MetaPayload<Payload> carried);
    static void remove(GstBuffer *buffer);
};

/* From nnpreproc to nninfer it holds the inputs, and from there to nnpostproc the outputs. */
using InferenceMeta = Meta<InferenceMetaData>;

/* What the nnpostproc elements so far have found. */
using ResultsMeta = Meta<FrameResults>;

} // namespace nnpipe

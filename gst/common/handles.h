#pragma once

#include <gst/gst.h>

#include "base/handle.h"

namespace nnpipe {

template <typename T>
struct MiniObjectReleaser {
    void operator()(T *object) const { gst_mini_object_unref(GST_MINI_OBJECT_CAST(object)); }
};

template <typename T>
using MiniObjectPtr = std::unique_ptr<T, MiniObjectReleaser<T>>;

using BufferPtr = MiniObjectPtr<GstBuffer>;
using CapsPtr = MiniObjectPtr<GstCaps>;
using EventPtr = MiniObjectPtr<GstEvent>;
using MessagePtr = MiniObjectPtr<GstMessage>;
using QueryPtr = MiniObjectPtr<GstQuery>;
using StructurePtr = Handle<GstStructure, gst_structure_free>;
using StringPtr = Handle<char, g_free>;

template <typename T>
using ObjectPtr = Handle<T, gst_object_unref>;

/* Lets metas be added and removed. The pixels stay shared. */
inline BufferPtr makeWritable(BufferPtr buffer)
{
    return BufferPtr(gst_buffer_make_writable(buffer.release()));
}

} // namespace nnpipe

#pragma once

#include "core/tensor_memory.h"
#include "gst/common/handles.h"

namespace nnpipe {

/* Makes DMA-BUFs from the kernel's heaps, and uses them again. */
class DmaHeap
{
public:
    /* The device that it would use. Empty if none may be opened. */
    static std::string findDevice();

    DmaHeap();

    /* The caller owns the reference. Throws if there is no heap, or if that is full. */
    GstMemory *allocate(size_t size);

private:
    MemoryPool pool_;
    ObjectPtr<GstAllocator> allocator_;
};

} // namespace nnpipe

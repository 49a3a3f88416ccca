#include "gst/postproc/dma_heap.h"

#include <fcntl.h>
#include <linux/dma-heap.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <gst/allocators/gstdmabuf.h>

#include "base/error.h"
#include "base/files.h"
#include "base/unique_fd.h"

namespace nnpipe {

namespace {

/* GStreamer maps it, so that each access is announced to the kernel. */
struct HeapBlock : TensorMemory {
    HeapBlock(UniqueFd own, size_t size) : TensorMemory(nullptr, size), descriptor(std::move(own))
    {
    }

    UniqueFd descriptor;
};

std::unique_ptr<TensorMemory> allocateFromHeap(size_t size)
{
    const std::string device = DmaHeap::findDevice();
    const UniqueFd heap(open(device.c_str(), O_RDONLY | O_CLOEXEC));
    dma_heap_allocation_data request = {.len = size, .fd_flags = O_RDWR | O_CLOEXEC};
    if (!heap.valid() || ioctl(heap.get(), DMA_HEAP_IOCTL_ALLOC, &request) != 0)
        throw Error(ErrorKind::Pipeline,
                    "A DMA-BUF frame cannot be drawn on or blurred, since it is read-only or still "
                    "in use, and {}. Put 'video/x-raw' after nnpostproc, which then copies it to "
                    "system memory.",
                    device.empty()
                        ? "there is no heap in /dev/dma_heap for a copy"
                        : fmt::format("{} gives no copy ({})", device, errorText(errno)));
    return std::make_unique<HeapBlock>(UniqueFd(static_cast<int>(request.fd)), size);
}

} // namespace

/* Displays and encoders with no IOMMU take only contiguous memory, so those heaps come first. */
std::string DmaHeap::findDevice()
{
    for (const char *name : {"default_cma_region", "linux,cma", "reserved", "system"}) {
        if (std::string device = std::string("/dev/dma_heap/") + name;
            access(device.c_str(), R_OK) == 0)
            return device;
    }
    return {};
}

DmaHeap::DmaHeap() : pool_(allocateFromHeap), allocator_(gst_dmabuf_allocator_new()) {}

GstMemory *DmaHeap::allocate(size_t size)
{
    using Owner = std::shared_ptr<TensorMemory>;
    auto owner = std::make_unique<Owner>(pool_.acquire(size));
    GstMemory *memory = gst_dmabuf_allocator_alloc_with_flags(
        allocator_.get(), static_cast<HeapBlock &>(**owner).descriptor.get(), size,
        GST_FD_MEMORY_FLAG_DONT_CLOSE);
    gst_mini_object_set_qdata(GST_MINI_OBJECT_CAST(memory),
                              g_quark_from_static_string("nnpipe-block"), owner.release(),
                              [](gpointer own) { delete static_cast<Owner *>(own); });
    return memory;
}

} // namespace nnpipe

#include "runtime/worker/shared_block.h"

#include <atomic>

#include <fcntl.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

#include "base/error.h"
#include "base/files.h"

namespace nnpipe {

namespace {

/* Some kernels read a vector past a tensor's end. */
constexpr size_t kSlack = 64;

[[noreturn]] void failToShare(size_t size)
{
    throw Error(ErrorKind::Runtime,
                "Cannot make {} bytes of shared memory for a tensor: {}. Raise the process's "
                "limits, or set nninfer's isolation to none.",
                size, errorText(errno));
}

uint8_t *map(int fd, size_t size)
{
    void *data = mmap(nullptr, size + kSlack, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        failToShare(size);
    return static_cast<uint8_t *>(data);
}

uint64_t nextId()
{
    static std::atomic<uint64_t> last = 0;
    return ++last;
}

} // namespace

MappedMemory::MappedMemory(int fd, size_t size) : TensorMemory(map(fd, size), size)
{
    ASAN_POISON_MEMORY_REGION(data() + size, kSlack);
}

MappedMemory::~MappedMemory()
{
    ASAN_UNPOISON_MEMORY_REGION(data() + size(), kSlack);
    munmap(data(), size() + kSlack);
}

void ReleasedBlocks::add(uint64_t id)
{
    const std::lock_guard lock(mutex_);
    ids_.push_back(id);
}

std::vector<uint64_t> ReleasedBlocks::take()
{
    const std::lock_guard lock(mutex_);
    return std::exchange(ids_, {});
}

std::unique_ptr<TensorMemory> SharedBlock::create(size_t size)
{
    UniqueFd fd(memfd_create("nnpipe-tensor", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!fd.valid() || ftruncate(fd.get(), static_cast<off_t>(size + kSlack)) != 0 ||
        fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        failToShare(size);
    return std::make_unique<SharedBlock>(std::move(fd), size);
}

SharedBlock::SharedBlock(UniqueFd fd, size_t size)
    : MappedMemory(fd.get(), size), id_(nextId()), fd_(std::move(fd))
{
}

SharedBlock::~SharedBlock()
{
    if (worker_)
        worker_->add(id_);
}

UniqueFd SharedBlock::giveTo(std::shared_ptr<ReleasedBlocks> worker)
{
    worker_ = std::move(worker);
    return std::move(fd_);
}

} // namespace nnpipe

#pragma once

#include <vector>

#include "backends/common/adapter.h"
#include "backends/litert/api.h"

namespace nnpipe::backend::litert {

NnpipeShape shapeOf(const Layout &layout);

/*
 * An input or output, with a buffer of the kind that its accelerator asks for. The host's memory is
 * not bound in its place: LiteRT would keep the address after the run, and XNNPACK reads past the
 * end of a tensor.
 */
class Port
{
public:
    explicit Port(Tensor *tensor);

    /* It points into this object. */
    NnpipeTensorInfo info(const Layout &layout) const;

    void allocate(Environment *environment, const Layout &layout, Requirements *requirements);
    /* Takes a buffer in plain memory if the present one is too small, and says whether it did. */
    bool grow(Environment *environment, const Layout &layout);
    Buffer *buffer() const { return buffer_.get(); }

    /* A device may put off its allocation until then, and fail. */
    bool canBeLocked();
    void write(const void *data, size_t bytes);
    void read(void *data, size_t bytes);

private:
    void readQuantization(Tensor *tensor);
    void *lock(LockMode mode, size_t bytes);

    std::string name_;
    TensorType stated_ = {};
    NnpipeType type_ = NNPIPE_TYPE_UNSUPPORTED;
    uint32_t scaleAxis_ = 0;
    std::vector<float> scales_;
    std::vector<int32_t> zeroPoints_;
    Owned<Buffer> buffer_;
    size_t bytes_ = 0;
};

} // namespace nnpipe::backend::litert

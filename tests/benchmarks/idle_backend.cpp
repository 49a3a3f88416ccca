/* The backend `idle` has YOLOv8's tensors and does no work. Its model file says how many objects it
 * sees. */

#include <fstream>

#include "backends/common/adapter.h"
#include "scene.h"

namespace nnpipe::test {
namespace {

const NnpipeTensorInfo kInput = {"images", NNPIPE_TYPE_FLOAT32, {4, {1, 3, 640, 640}}};
const NnpipeTensorInfo kOutput = {
    "output", NNPIPE_TYPE_FLOAT32, {3, {1, 4 + kYoloClasses, kYoloRows}}};

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params)
    {
        std::ifstream(params.model_path) >> objects_;
    }

    static void describe(NnpipeSessionInfo &info)
    {
        info.inputs = &kInput;
        info.outputs = &kOutput;
        info.input_count = info.output_count = 1;
    }

    /* A worker's blocks begin as zeros, and hold only this output after that. */
    void run(const NnpipeRun &run) const
    {
        writeYoloRows(static_cast<float *>(backend::allocateOutput(run, 0, kOutput.shape)),
                      objects_, 1);
    }

private:
    int objects_ = 0;
};

} // namespace
} // namespace nnpipe::test

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::test::Session>();
}

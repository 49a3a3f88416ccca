/* Built once for each target, whose function NNPIPE_FUZZ_TARGET names. */

#include "targets.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    nnpipe::fuzz::run(nnpipe::fuzz::NNPIPE_FUZZ_TARGET, {data, size});
    return 0;
}

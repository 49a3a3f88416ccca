#pragma once

#include <cstdint>
#include <string>

#include <nnpipe/backend.h>

namespace nnpipe::backend {

enum class TidlRuntime {
    TfLite,
    Onnx,
    /* Before SDK 8.2, the provider needed no onnxrtMetaData.txt. */
    EarlyOnnx,
};

/* What TI's compiler wrote for one model. A count is -1 where the files do not give it. */
struct TidlArtifacts {
    /* Absolute. */
    std::string folder;
    /* The networks' format version, which reads as a date in hexadecimal, or 0 if it is hidden. */
    uint32_t stamp = 0;
    /* Such as "version stamp 0x20211201 (SDK 8.2), I/O descriptors of 37256 bytes". */
    std::string version;
    int32_t nodes = -1;
    int32_t offloadedNodes = -1;
    int32_t subgraphs = -1;

    /* A sentence to end the error with, when TI's library refuses the folder. */
    std::string remedy() const;
};

/*
 * Finds the folder (the option artifacts_folder, or else artifacts/ beside the model or beside its
 * folder) and checks it, since TI's libraries crash on a bad one or carry on without it. Throws a
 * Failure for what is broken or mixed, and warns of versions that are merely unknown.
 */
TidlArtifacts checkTidlArtifacts(const NnpipeOpenParams &params, TidlRuntime runtime);

} // namespace nnpipe::backend

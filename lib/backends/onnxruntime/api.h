#pragma once

#include <cstddef>
#include <cstdint>

/*
 * The part of ONNX Runtime's C API that the backend calls. A test checks every declaration and slot
 * against Microsoft's header, with which this file must stay compilable.
 */
struct OrtAllocator;
struct OrtEnv;
struct OrtMemoryInfo;
struct OrtRunOptions;
struct OrtSession;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorTypeAndShapeInfo;
struct OrtTypeInfo;
struct OrtValue;

namespace nnpipe::backend::ort {

/* Everything below is in this version, which is the oldest that vendors' forks still offer. */
constexpr uint32_t kApiVersion = 8;

enum LogLevel : int { kLogError = 3 };
enum AllocatorType : int { kDeviceAllocator = 0 };
enum MemoryType : int { kDefaultMemory = 0 };
enum ElementType : int {
    kFloat32 = 1,
    kUInt8 = 2,
    kInt8 = 3,
    kUInt16 = 4,
    kInt16 = 5,
    kInt32 = 6,
    kInt64 = 7,
    kBool = 9,
    kFloat16 = 10,
    kFloat64 = 11,
};

using Logger = void(void *, LogLevel, const char *, const char *, const char *, const char *);

struct ApiBase {
    const void *(*getApi)(uint32_t version);
    const char *(*getVersionString)();
};

/* X(slot in the OrtApi table, name, type) */
// clang-format off
#define NNPIPE_ORT_FUNCTIONS(X) \
    X(2, GetErrorMessage, const char *(const OrtStatus *)) \
    X(4, CreateEnvWithCustomLogger, OrtStatus *(Logger *, void *, LogLevel, const char *, OrtEnv **)) \
    X(6, DisableTelemetryEvents, OrtStatus *(const OrtEnv *)) \
    X(7, CreateSession, OrtStatus *(const OrtEnv *, const char *, const OrtSessionOptions *, OrtSession **)) \
    X(9, Run, OrtStatus *(OrtSession *, const OrtRunOptions *, const char *const *, const OrtValue *const *, size_t, const char *const *, size_t, OrtValue **)) \
    X(10, CreateSessionOptions, OrtStatus *(OrtSessionOptions **)) \
    X(24, SetIntraOpNumThreads, OrtStatus *(OrtSessionOptions *, int)) \
    X(30, SessionGetInputCount, OrtStatus *(const OrtSession *, size_t *)) \
    X(31, SessionGetOutputCount, OrtStatus *(const OrtSession *, size_t *)) \
    X(33, SessionGetInputTypeInfo, OrtStatus *(const OrtSession *, size_t, OrtTypeInfo **)) \
    X(34, SessionGetOutputTypeInfo, OrtStatus *(const OrtSession *, size_t, OrtTypeInfo **)) \
    X(36, SessionGetInputName, OrtStatus *(const OrtSession *, size_t, OrtAllocator *, char **)) \
    X(37, SessionGetOutputName, OrtStatus *(const OrtSession *, size_t, OrtAllocator *, char **)) \
    X(49, CreateTensorWithDataAsOrtValue, OrtStatus *(const OrtMemoryInfo *, void *, size_t, const int64_t *, size_t, ElementType, OrtValue **)) \
    X(51, GetTensorMutableData, OrtStatus *(OrtValue *, void **)) \
    X(55, CastTypeInfoToTensorInfo, OrtStatus *(const OrtTypeInfo *, const OrtTensorTypeAndShapeInfo **)) \
    X(60, GetTensorElementType, OrtStatus *(const OrtTensorTypeAndShapeInfo *, ElementType *)) \
    X(61, GetDimensionsCount, OrtStatus *(const OrtTensorTypeAndShapeInfo *, size_t *)) \
    X(62, GetDimensions, OrtStatus *(const OrtTensorTypeAndShapeInfo *, int64_t *, size_t)) \
    X(65, GetTensorTypeAndShape, OrtStatus *(const OrtValue *, OrtTensorTypeAndShapeInfo **)) \
    X(69, CreateCpuMemoryInfo, OrtStatus *(AllocatorType, MemoryType, OrtMemoryInfo **)) \
    X(76, AllocatorFree, OrtStatus *(OrtAllocator *, void *)) \
    X(78, GetAllocatorWithDefaultOptions, OrtStatus *(OrtAllocator **)) \
    X(92, ReleaseEnv, void(OrtEnv *)) \
    X(93, ReleaseStatus, void(OrtStatus *)) \
    X(94, ReleaseMemoryInfo, void(OrtMemoryInfo *)) \
    X(95, ReleaseSession, void(OrtSession *)) \
    X(96, ReleaseValue, void(OrtValue *)) \
    X(98, ReleaseTypeInfo, void(OrtTypeInfo *)) \
    X(99, ReleaseTensorTypeAndShapeInfo, void(OrtTensorTypeAndShapeInfo *)) \
    X(100, ReleaseSessionOptions, void(OrtSessionOptions *)) \
    X(130, AddSessionConfigEntry, OrtStatus *(OrtSessionOptions *, const char *, const char *))
// clang-format on

template <typename Function>
using Pointer = Function *;

struct Api {
#define NNPIPE_DECLARE(slot, name, type) Pointer<type> name;
    NNPIPE_ORT_FUNCTIONS(NNPIPE_DECLARE)
#undef NNPIPE_DECLARE
    const char *version;
};

/* Opens the library on first use. If that fails, it throws and the next call tries again. */
const Api &api();

} // namespace nnpipe::backend::ort

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

/*
 * The structs that TensorFlow Lite shares with delegates and operators. Every delegate is compiled
 * against them, so releases only append members. A test checks them against Google's header.
 */
namespace nnpipe::backend::tflite {

enum Status : int { kOk = 0, kError = 1 };
enum ElementType : int {
    kFloat32 = 1,
    kInt32 = 2,
    kUInt8 = 3,
    kInt64 = 4,
    kBool = 6,
    kInt16 = 7,
    kInt8 = 9,
    kFloat16 = 10,
    kFloat64 = 11,
    /* Newer than the header that the test has. */
    kUInt16 = 17,
};

struct QuantizationParams {
    float scale;
    int32_t zeroPoint;
};

enum Allocation : int { kDynamic = 4 };
enum Padding : int { kSame = 1, kValid = 2 };

constexpr int32_t kDelegateOperator = 51;
constexpr int64_t kAllowDynamicTensors = 1;

/* The values follow the size. */
struct IntArray {
    int size;

    std::span<int> values() { return {&size + 1, static_cast<size_t>(size)}; }
    std::span<const int> values() const { return {&size + 1, static_cast<size_t>(size)}; }
};

struct Tensor {
    ElementType type;
    void *data;
    IntArray *dims;
    QuantizationParams quantization;
    Allocation allocation;
    size_t bytes;
    void *unused[3];
    int bufferHandle;
    bool flags[2];
    int quantizationType;
    void *unusedToo[2];
    /* The shape with -1 for what the converter could not tell. It is null or empty if it could. */
    const IntArray *signature;
};

struct Node {
    IntArray *inputs;
    IntArray *outputs;
    IntArray *unused[2];
    void *userData;
    void *builtinData;
    const void *customData;
    int customDataSize;
};

struct Context;

struct Registration {
    void *(*init)(Context *, const char *, size_t);
    void (*free)(Context *, void *);
    Status (*prepare)(Context *, Node *);
    Status (*invoke)(Context *, Node *);
    void *unused;
    int32_t builtinCode;
    const char *customName;
    int version;
    /* The runtime copies as many as it knows, and zero turns each off. */
    void *laterMembers[16];
};

struct Context {
    size_t tensorCount;
    Status (*getExecutionPlan)(Context *, IntArray **);
    Tensor *tensors;
    void *unused;
    /* Takes over the array. */
    Status (*resizeTensor)(Context *, Tensor *, IntArray *);
    void (*reportError)(Context *, const char *, ...);
    void *unusedToo;
    Status (*getNodeAndRegistration)(Context *, int, Node **, Registration **);
};

struct DelegateTable;

struct OpaqueDelegateTable {
    void *data;
    Status (*prepare)(Context *, DelegateTable *, void *data);
    void *bufferFunctions[3];
    int64_t flags;
};

/* TfLiteDelegate. */
struct DelegateTable {
    void *data;
    Status (*prepare)(Context *, DelegateTable *);
    void *bufferFunctions[3];
    int64_t flags;
    /* Older releases end before this. A delegate that uses it leaves `prepare` null. */
    const OpaqueDelegateTable *opaque;
    void *laterMembers[8];
};

} // namespace nnpipe::backend::tflite

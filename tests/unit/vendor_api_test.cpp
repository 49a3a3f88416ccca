/* Checks the backends' own declarations against the makers' headers. */

#include <type_traits>

#include <gtest/gtest.h>

#include "backends/onnxruntime/api.h"
#include "backends/tflite/api.h"

#if __has_include(<onnxruntime_c_api.h>)
#include <onnxruntime_c_api.h>
#define HAVE_ONNXRUNTIME
#endif
#if __has_include(<tensorflow/lite/c/c_api.h>)
#include <tensorflow/lite/c/c_api.h>
#define HAVE_TFLITE
#endif

namespace nnpipe::backend {
namespace {

/* A type as the calling convention sees it: an enum is its size, and noexcept is dropped. */
template <typename T>
struct Abi {
    using Type =
        std::conditional_t<std::is_enum_v<T>,
                           char[sizeof(std::conditional_t<std::is_enum_v<T>, T, char>)], T>;
};

template <typename T>
struct Abi<T *> {
    using Type = typename Abi<T>::Type *;
};

template <typename Result, typename... Args, bool NoExcept>
struct Abi<Result(Args...) noexcept(NoExcept)> {
    using Type = std::tuple<typename Abi<Result>::Type *, typename Abi<Args>::Type *...>;
};

template <typename Ours, typename Theirs>
constexpr bool kSameAbi = std::is_same_v<typename Abi<Ours>::Type, typename Abi<Theirs>::Type>;

static_assert(!kSameAbi<int(int32_t), int(int64_t)> && !kSameAbi<void(int *), void(int **)>);

#define EXPECT_SAME_VALUE(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))

TEST(VendorApi, OnnxRuntime)
{
#ifdef HAVE_ONNXRUNTIME
#define CHECK(slot, name, type)                                                                    \
    EXPECT_EQ(offsetof(OrtApi, name), (slot) * sizeof(void *)) << #name;                           \
    EXPECT_TRUE((kSameAbi<decltype(ort::Api::name), decltype(OrtApi::name)>)) << #name;
    NNPIPE_ORT_FUNCTIONS(CHECK)
#undef CHECK
    EXPECT_EQ(offsetof(ort::ApiBase, getApi), offsetof(OrtApiBase, GetApi));
    EXPECT_EQ(offsetof(ort::ApiBase, getVersionString), offsetof(OrtApiBase, GetVersionString));
    EXPECT_SAME_VALUE(ort::kLogError, ORT_LOGGING_LEVEL_ERROR);
    EXPECT_SAME_VALUE(ort::kDeviceAllocator, OrtDeviceAllocator);
    EXPECT_SAME_VALUE(ort::kDefaultMemory, OrtMemTypeDefault);
    EXPECT_SAME_VALUE(ort::kFloat32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
    EXPECT_SAME_VALUE(ort::kFloat16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16);
    EXPECT_SAME_VALUE(ort::kFloat64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE);
    EXPECT_SAME_VALUE(ort::kUInt8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8);
    EXPECT_SAME_VALUE(ort::kInt8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8);
    EXPECT_SAME_VALUE(ort::kUInt16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16);
    EXPECT_SAME_VALUE(ort::kBool, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL);
    EXPECT_SAME_VALUE(ort::kInt16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16);
    EXPECT_SAME_VALUE(ort::kInt32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32);
    EXPECT_SAME_VALUE(ort::kInt64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64);
#else
    GTEST_SKIP() << "ONNX Runtime's header is not in the option vendor_headers";
#endif
}

#ifdef HAVE_TFLITE
template <>
struct Abi<TfLiteQuantizationParams> : Abi<tflite::QuantizationParams> {
};
#endif

TEST(VendorApi, TensorFlowLite)
{
#ifdef HAVE_TFLITE
#define CHECK(name, type)                                                                          \
    EXPECT_TRUE((kSameAbi<decltype(tflite::Api::name), decltype(&TfLite##name)>)) << #name;
    NNPIPE_TFLITE_FUNCTIONS(CHECK)
#undef CHECK
    EXPECT_EQ(sizeof(tflite::QuantizationParams), sizeof(TfLiteQuantizationParams));
    EXPECT_EQ(offsetof(tflite::QuantizationParams, zeroPoint),
              offsetof(TfLiteQuantizationParams, zero_point));
    EXPECT_SAME_VALUE(tflite::kOk, kTfLiteOk);
    EXPECT_SAME_VALUE(tflite::kFloat32, kTfLiteFloat32);
    EXPECT_SAME_VALUE(tflite::kFloat16, kTfLiteFloat16);
    EXPECT_SAME_VALUE(tflite::kFloat64, kTfLiteFloat64);
    EXPECT_SAME_VALUE(tflite::kUInt8, kTfLiteUInt8);
    EXPECT_SAME_VALUE(tflite::kInt8, kTfLiteInt8);
    EXPECT_SAME_VALUE(tflite::kBool, kTfLiteBool);
    EXPECT_SAME_VALUE(tflite::kInt16, kTfLiteInt16);
    EXPECT_SAME_VALUE(tflite::kInt32, kTfLiteInt32);
    EXPECT_SAME_VALUE(tflite::kInt64, kTfLiteInt64);
#else
    GTEST_SKIP() << "TensorFlow Lite's header is not in the option vendor_headers";
#endif
}

} // namespace
} // namespace nnpipe::backend

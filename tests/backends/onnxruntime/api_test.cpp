#include "backends/onnxruntime/api.h"
#include "support/vendor_abi.h"

/* Only releases with plug-in providers have the second header. */
#if __has_include(<onnxruntime_c_api.h>) && __has_include(<onnxruntime_ep_c_api.h>)
#include <onnxruntime_c_api.h>
#define HAVE_ONNXRUNTIME
#endif

namespace nnpipe::backend {

TEST(VendorApi, OnnxRuntime)
{
#ifdef HAVE_ONNXRUNTIME
#define CHECK(slot, name, type)                                                                    \
    EXPECT_EQ(offsetof(OrtApi, name), (slot) * sizeof(void *)) << #name;                           \
    EXPECT_TRUE((kSameAbi<decltype(ort::Api::name), decltype(OrtApi::name)>)) << #name;
#define CHECK_LATER(since, slot, name, type) CHECK(slot, name, type)
    NNPIPE_ORT_FUNCTIONS(CHECK)
    NNPIPE_ORT_LATER_FUNCTIONS(CHECK_LATER)
#undef CHECK
#undef CHECK_LATER
    EXPECT_EQ(offsetof(ort::ApiBase, getApi), offsetof(OrtApiBase, GetApi));
    EXPECT_EQ(offsetof(ort::ApiBase, getVersionString), offsetof(OrtApiBase, GetVersionString));
    EXPECT_SAME_VALUE(ort::kOptimizeNone, ORT_DISABLE_ALL);
    EXPECT_SAME_VALUE(ort::kOptimizeBasic, ORT_ENABLE_BASIC);
    EXPECT_SAME_VALUE(ort::kOptimizeExtended, ORT_ENABLE_EXTENDED);
    EXPECT_SAME_VALUE(ort::kOptimizeAll, ORT_ENABLE_ALL);
    EXPECT_SAME_VALUE(ort::kCpu, OrtHardwareDeviceType_CPU);
    EXPECT_SAME_VALUE(ort::kGpu, OrtHardwareDeviceType_GPU);
    EXPECT_SAME_VALUE(ort::kNpu, OrtHardwareDeviceType_NPU);
    EXPECT_SAME_VALUE(ort::kLogVerbose, ORT_LOGGING_LEVEL_VERBOSE);
    EXPECT_SAME_VALUE(ort::kLogInfo, ORT_LOGGING_LEVEL_INFO);
    EXPECT_SAME_VALUE(ort::kLogWarning, ORT_LOGGING_LEVEL_WARNING);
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

} // namespace nnpipe::backend

#include "backends/tflite/api.h"
#include "support/vendor_abi.h"

#if __has_include(<tensorflow/lite/c/c_api.h>)
#include <tensorflow/lite/c/c_api.h>
#define HAVE_TFLITE
#endif

namespace nnpipe::backend {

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

} // namespace nnpipe::backend

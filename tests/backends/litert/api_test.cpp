/*
 * No package holds LiteRT's headers, so this test exists only where the option vendor_headers names
 * a checkout of its repository, with build_config.h generated.
 */

#include "backends/litert/api.h"
#include "support/vendor_abi.h"

#if __has_include(<litert/c/litert_compiled_model.h>)
#include <litert/c/internal/litert_accelerator.h>
#include <litert/c/litert_compiled_model.h>
#include <litert/c/litert_environment.h>
#include <litert/c/litert_model.h>
#include <litert/c/litert_opaque_options.h>
#include <litert/c/litert_options.h>
#include <litert/c/litert_tensor_buffer.h>

namespace nnpipe::backend {

#define SAME_STRUCT(Ours, Theirs)                                                                  \
    template <>                                                                                    \
    struct Abi<Theirs> : Abi<litert::Ours> {                                                       \
    };                                                                                             \
    template <>                                                                                    \
    struct Abi<const Theirs> : Abi<const litert::Ours> {                                           \
    };                                                                                             \
    static_assert(sizeof(litert::Ours) == sizeof(Theirs))
SAME_STRUCT(EnvironmentOption, LiteRtEnvOption);
SAME_STRUCT(Layout, LiteRtLayout);
SAME_STRUCT(TensorType, LiteRtRankedTensorType);
SAME_STRUCT(PerTensor, LiteRtQuantizationPerTensor);
SAME_STRUCT(PerChannel, LiteRtQuantizationPerChannel);

TEST(VendorApi, LiteRt)
{
#define CHECK(name, type)                                                                          \
    EXPECT_TRUE((kSameAbi<decltype(litert::Api::name), decltype(&LiteRt##name)>)) << #name;
    NNPIPE_LITERT_FUNCTIONS(CHECK)
#undef CHECK
    EXPECT_EQ(offsetof(litert::EnvironmentOption, type), offsetof(LiteRtEnvOption, value.type));
    EXPECT_EQ(offsetof(litert::EnvironmentOption, string),
              offsetof(LiteRtEnvOption, value.str_value));
    EXPECT_EQ(offsetof(litert::Layout, dims), offsetof(LiteRtLayout, dimensions));
    EXPECT_EQ(offsetof(litert::PerChannel, scales), offsetof(LiteRtQuantizationPerChannel, scales));
    EXPECT_SAME_VALUE(litert::kFloat32, kLiteRtElementTypeFloat32);
    EXPECT_SAME_VALUE(litert::kFloat16, kLiteRtElementTypeFloat16);
    EXPECT_SAME_VALUE(litert::kFloat64, kLiteRtElementTypeFloat64);
    EXPECT_SAME_VALUE(litert::kUInt8, kLiteRtElementTypeUInt8);
    EXPECT_SAME_VALUE(litert::kInt8, kLiteRtElementTypeInt8);
    EXPECT_SAME_VALUE(litert::kInt16, kLiteRtElementTypeInt16);
    EXPECT_SAME_VALUE(litert::kUInt16, kLiteRtElementTypeUInt16);
    EXPECT_SAME_VALUE(litert::kInt32, kLiteRtElementTypeInt32);
    EXPECT_SAME_VALUE(litert::kInt64, kLiteRtElementTypeInt64);
    EXPECT_SAME_VALUE(litert::kBool, kLiteRtElementTypeBool);
    EXPECT_SAME_VALUE(litert::kCpu, kLiteRtHwAcceleratorCpu);
    EXPECT_SAME_VALUE(litert::kGpu, kLiteRtHwAcceleratorGpu);
    EXPECT_SAME_VALUE(litert::kNpu, kLiteRtHwAcceleratorNpu);
    EXPECT_SAME_VALUE(litert::kHostMemory, kLiteRtTensorBufferTypeHostMemory);
    EXPECT_SAME_VALUE(litert::kRead, kLiteRtTensorBufferLockModeRead);
    EXPECT_SAME_VALUE(litert::kWrite, kLiteRtTensorBufferLockModeWrite);
    EXPECT_SAME_VALUE(litert::kPerTensor, kLiteRtQuantizationPerTensor);
    EXPECT_SAME_VALUE(litert::kPerChannel, kLiteRtQuantizationPerChannel);
    EXPECT_SAME_VALUE(litert::kInteger, kLiteRtAnyTypeInt);
    EXPECT_SAME_VALUE(litert::kString, kLiteRtAnyTypeString);
    EXPECT_SAME_VALUE(litert::kCompilerPluginFolder, kLiteRtEnvOptionTagCompilerPluginLibraryDir);
    EXPECT_SAME_VALUE(litert::kDispatchFolder, kLiteRtEnvOptionTagDispatchLibraryDir);
    EXPECT_SAME_VALUE(litert::kCompilerCacheFolder, kLiteRtEnvOptionTagCompilerCacheDir);
    EXPECT_SAME_VALUE(litert::kRuntimeFolder, kLiteRtEnvOptionTagRuntimeLibraryDir);
    EXPECT_SAME_VALUE(litert::kAcceleratorsToRegister, kLiteRtEnvOptionTagAutoRegisterAccelerators);
    EXPECT_SAME_VALUE(litert::kLeastSeverity, kLiteRtEnvOptionTagMinLoggerSeverity);
}

} // namespace nnpipe::backend
#endif

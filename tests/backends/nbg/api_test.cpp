#include "backends/nbg/api.h"
#include "support/vendor_abi.h"

/* The headers come only in a very large wheel, so this test exists once the slow suites are set up.
 */
#if __has_include(<VX/vx_khr_import_kernel.h>)
#include <VX/vx.h>
#include <VX/vx_khr_import_kernel.h>
#include <VX/vx_khr_nn.h>

namespace nnpipe::backend {

template <typename T>
concept VxObject = std::is_same_v<T *, vx_reference> || std::is_same_v<T *, vx_context> ||
    std::is_same_v<T *, vx_graph> || std::is_same_v<T *, vx_kernel> ||
    std::is_same_v<T *, vx_node> || std::is_same_v<T *, vx_tensor>;

template <VxObject T>
struct Abi<T> : Abi<vx::Object> {
};

template <>
struct Abi<const vx_tensor_create_params_t> : Abi<const vx::TensorParams> {
};

/* The header calls it const, although the function fills it in. */
template <>
struct Abi<const vx_hardware_caps_params_t> : Abi<vx::HardwareCaps> {
};

TEST(VendorApi, OpenVxFunctions)
{
#define CHECK(name, type)                                                                          \
    EXPECT_TRUE((kSameAbi<decltype(vx::Api::name), decltype(&vx##name)>)) << #name;
    NNPIPE_VX_FUNCTIONS(CHECK)
    CHECK(QueryHardwareCaps, )
#undef CHECK
}

TEST(VendorApi, OpenVxStructs)
{
    using Ours = vx::TensorParams;
    using Theirs = vx_tensor_create_params_t;
    EXPECT_EQ(sizeof(Ours), sizeof(Theirs));
    EXPECT_TRUE((std::is_same_v<decltype(Theirs::sizes), uint32_t *>));
    EXPECT_EQ(offsetof(Ours, sizes), offsetof(Theirs, sizes));
    EXPECT_EQ(offsetof(Ours, type), offsetof(Theirs, data_format));
    EXPECT_EQ(offsetof(Ours, quantization), offsetof(Theirs, quant_format));
    EXPECT_EQ(offsetof(Ours, fractionBits), offsetof(Theirs, quant_data.dfp.fixed_point_pos));
    EXPECT_EQ(offsetof(Ours, affine.scale), offsetof(Theirs, quant_data.affine.scale));
    EXPECT_EQ(offsetof(Ours, affine.zeroPoint), offsetof(Theirs, quant_data.affine.zeroPoint));
    EXPECT_EQ(sizeof(vx::HardwareCaps), sizeof(vx_hardware_caps_params_t));
    EXPECT_EQ(offsetof(vx::HardwareCaps, customerId),
              offsetof(vx_hardware_caps_params_t, customerID));
}

TEST(VendorApi, OpenVxConstants)
{
    EXPECT_STREQ(vx::kFromFile, VX_VIVANTE_IMPORT_KERNEL_FROM_FILE);
    EXPECT_SAME_VALUE(vx::kSuccess, VX_SUCCESS);
    EXPECT_SAME_VALUE(vx::kReadOnly, VX_READ_ONLY);
    EXPECT_SAME_VALUE(vx::kWriteOnly, VX_WRITE_ONLY);
    EXPECT_SAME_VALUE(vx::kHostMemory, VX_MEMORY_TYPE_HOST);
    EXPECT_SAME_VALUE(vx::kNodeParameters, VX_NODE_PARAMETERS);
    EXPECT_SAME_VALUE(vx::kPlain, VX_QUANT_NONE);
    EXPECT_SAME_VALUE(vx::kFixedPoint, VX_QUANT_DYNAMIC_FIXED_POINT);
    EXPECT_SAME_VALUE(vx::kAffine, VX_QUANT_AFFINE_SCALE);
    EXPECT_SAME_VALUE(vx::kInt8, VX_TYPE_INT8);
    EXPECT_SAME_VALUE(vx::kUInt8, VX_TYPE_UINT8);
    EXPECT_SAME_VALUE(vx::kInt16, VX_TYPE_INT16);
    EXPECT_SAME_VALUE(vx::kUInt16, VX_TYPE_UINT16);
    EXPECT_SAME_VALUE(vx::kInt32, VX_TYPE_INT32);
    EXPECT_SAME_VALUE(vx::kInt64, VX_TYPE_INT64);
    EXPECT_SAME_VALUE(vx::kFloat16, VX_TYPE_FLOAT16);
    EXPECT_SAME_VALUE(vx::kFloat32, VX_TYPE_FLOAT32);
    EXPECT_SAME_VALUE(vx::kFloat64, VX_TYPE_FLOAT64);
}

} // namespace nnpipe::backend
#endif

#include "backends/openvino/api.h"
#include "support/vendor_abi.h"

#if __has_include(<openvino/c/openvino.h>)
#include <openvino/c/openvino.h>
#define HAVE_OPENVINO
#endif

namespace nnpipe::backend {

#ifdef HAVE_OPENVINO
/* Our structs count as Intel's, and the test compares their members. */
#define SAME_STRUCT(ours, theirs)                                                                  \
    template <>                                                                                    \
    struct Abi<openvino::ours> : Abi<theirs> {                                                     \
        static_assert(sizeof(openvino::ours) == sizeof(theirs));                                   \
    }
SAME_STRUCT(Version, ov_version_t);
SAME_STRUCT(DeviceList, ov_available_devices_t);
SAME_STRUCT(Shape, ov_shape_t);
SAME_STRUCT(Range, ov_dimension_t);
SAME_STRUCT(PartialShape, ov_partial_shape_t);
template <>
struct Abi<const openvino::PartialShape> : Abi<const ov_partial_shape_t> {
};

/* A function with further arguments. */
template <typename Result, typename... Args>
struct Abi<Result(const ov_core *, Args..., ...)> {
    using Type = std::tuple<typename Abi<Result(const ov_core *, Args...)>::Type>;
};

#define EXPECT_SAME_MEMBER(ours, member, theirs, name)                                             \
    EXPECT_EQ(offsetof(openvino::ours, member), offsetof(theirs, name));                           \
    EXPECT_TRUE((kSameAbi<decltype(openvino::ours::member), decltype(theirs::name)>))
#endif

TEST(VendorApi, OpenVino)
{
#ifdef HAVE_OPENVINO
#define CHECK(name, type)                                                                          \
    EXPECT_TRUE((kSameAbi<decltype(openvino::Api::name), decltype(&ov_##name)>)) << #name;
    NNPIPE_OPENVINO_FUNCTIONS(CHECK)
#undef CHECK
    EXPECT_SAME_VALUE(openvino::kOk, OK);
    EXPECT_SAME_MEMBER(Version, build, ov_version_t, buildNumber);
    EXPECT_SAME_MEMBER(DeviceList, names, ov_available_devices_t, devices);
    EXPECT_SAME_MEMBER(DeviceList, count, ov_available_devices_t, size);
    EXPECT_SAME_MEMBER(Shape, rank, ov_shape_t, rank);
    EXPECT_SAME_MEMBER(Shape, dims, ov_shape_t, dims);
    EXPECT_SAME_MEMBER(Range, min, ov_dimension_t, min);
    EXPECT_SAME_MEMBER(Range, max, ov_dimension_t, max);
    EXPECT_SAME_MEMBER(PartialShape, rank, ov_partial_shape_t, rank);
    EXPECT_SAME_MEMBER(PartialShape, dims, ov_partial_shape_t, dims);
#else
    GTEST_SKIP() << "OpenVINO's header is not in the option vendor_headers";
#endif
}

} // namespace nnpipe::backend

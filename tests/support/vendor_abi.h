#pragma once

/*
 * ccache does not notice that a header which __has_include missed has since been added, unless it
 * preprocesses the file. It does so if any header mentions __TIME__, as this one does.
 */

#include <cstdint>
#include <tuple>
#include <type_traits>

#include <gtest/gtest.h>

/* For checking the backends' own declarations against the makers' headers. */
namespace nnpipe::backend {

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

/* Says which of the maker's types one of ours stands for. */
#define NNPIPE_SAME_TYPE(ours, theirs)                                                             \
    template <>                                                                                    \
    struct Abi<theirs> : Abi<ours> {                                                               \
    }

#define EXPECT_SAME_PLACE(Ours, member, Theirs, theirs)                                            \
    EXPECT_EQ(std::pair(offsetof(Ours, member), sizeof(Ours::member)),                             \
              std::pair(offsetof(Theirs, theirs), sizeof(Theirs::theirs)))

#define EXPECT_SAME_VALUE(ours, theirs) EXPECT_EQ(static_cast<int>(ours), static_cast<int>(theirs))

} // namespace nnpipe::backend

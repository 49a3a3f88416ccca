#pragma once

#include <memory>

namespace nnpipe {

template <auto Release>
struct Releaser {
    template <typename T>
    void operator()(T *pointer) const
    {
        Release(pointer);
    }
};

/* Owns an object of a C library, as in Handle<char, g_free>. */
template <typename T, auto Release>
using Handle = std::unique_ptr<T, Releaser<Release>>;

} // namespace nnpipe

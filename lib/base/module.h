#pragma once

#include <dlfcn.h>

#include "base/error.h"
#include "base/files.h"

namespace nnpipe {

/*
 * Loads an optional part of this release, whose function `entry` gives its table. It is never
 * closed, since a thread may still be waiting in it.
 */
template <typename Table>
const Table &loadModule(const Path &file, const char *entry)
{
    void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        throw Error(ErrorKind::NotFound, "{} cannot be loaded ({}). Install what it lacks.",
                    file.string(), dlerror());
    const auto table = reinterpret_cast<const Table *(*)()>(dlsym(handle, entry));
    if (!table || std::string_view(table()->release) != NNPIPE_VERSION)
        throw Error(ErrorKind::NotFound, "{} is of another release. Install that of {}.",
                    file.string(), NNPIPE_VERSION);
    return *table();
}

} // namespace nnpipe

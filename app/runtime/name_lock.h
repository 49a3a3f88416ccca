#pragma once

#include <memory>

#include "app/config/paths.h"
#include "base/unique_fd.h"

namespace nnpipe::app {

/*
 * Keeps other apps from writing this file, or the files with these numbered names. Within one
 * process it is shared, since at a reload an output may start before its predecessor is gone. It is
 * thread-safe.
 */
class NameLock
{
public:
    /* Throws Error if another process has it. It does nothing where folders cannot be locked. */
    explicit NameLock(const NumberedName &name) : NameLock(name.at(0), name.asFormat()) {}
    explicit NameLock(const Path &file) : NameLock(file, file) {}

private:
    NameLock(const Path &file, const std::string &shownAs);

    std::shared_ptr<UniqueFd> folder_;
};

} // namespace nnpipe::app

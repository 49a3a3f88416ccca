#pragma once

#include <memory>

#include "backends/dlr/bundle.h"

namespace nnpipe::backend::dlr {

/*
 * A bundle's library, opened ahead of DLR to get the loader's reason for a failure, which DLR
 * would only print.
 */
class OperatorLibrary
{
public:
    explicit OperatorLibrary(const Path &file);

    /*
     * The name to give DLR, which is a new link that ends in .so. TVM goes by the ending, and
     * the loader would take a name that it knows for the file that it loaded before.
     */
    const Path &link() const { return link_; }
    bool has(const std::string &symbol) const;

private:
    struct TemporaryFolder {
        TemporaryFolder();
        TemporaryFolder(const TemporaryFolder &) = delete;
        TemporaryFolder &operator=(const TemporaryFolder &) = delete;
        ~TemporaryFolder();

        Path path;
    };

    TemporaryFolder folder_;
    Path link_;
    std::unique_ptr<void, int (*)(void *)> handle_;
};

/* Empty if a library of this name can be loaded, and otherwise the loader's reason. */
std::string whyNotLoadable(const char *name);

} // namespace nnpipe::backend::dlr

#include "backends/dlr/operator_library.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <dlfcn.h>
#include <link.h>

#include "backends/common/adapter.h"

namespace nnpipe::backend::dlr {

namespace {

/* The loader maps a truncated file without a word, and the process then dies of SIGBUS. */
bool isWhole(const Path &file)
{
    std::ifstream stream(file, std::ios::binary);
    ElfW(Ehdr) header = {};
    stream.read(reinterpret_cast<char *>(&header), sizeof(header));
    stream.seekg(static_cast<std::streamoff>(header.e_phoff));
    const uintmax_t size = file_size(file);
    for (int i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment = {};
        if (!stream.read(reinterpret_cast<char *>(&segment), sizeof(segment)) ||
            segment.p_offset + segment.p_filesz > size)
            return false;
    }
    return true;
}

} // namespace

OperatorLibrary::TemporaryFolder::TemporaryFolder()
{
    const char *base = std::getenv("TMPDIR");
    const Path parent = absolute(Path(base && *base ? base : "/tmp"));
    std::string pattern = parent / "nnpipe-dlr-XXXXXX";
    if (!mkdtemp(pattern.data()))
        throw Failure(NNPIPE_ERROR_RUNTIME, "DLR needs a temporary folder in " + parent.string() +
                                                ": " + std::strerror(errno) +
                                                ". Set TMPDIR to a folder that can be written.");
    path = pattern;
}

OperatorLibrary::TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    remove_all(path, ignored);
}

OperatorLibrary::OperatorLibrary(const Path &file)
    : link_(folder_.path / "operators.so"), handle_(nullptr, dlclose)
{
    const std::string name = file.filename();
    if (!isWhole(file))
        throw Failure(NNPIPE_ERROR_MODEL, name + " is truncated. Copy the bundle again.");
    create_symlink(file, link_);
    /* The same flags as TVM's. */
    handle_.reset(dlopen(link_.c_str(), RTLD_LAZY | RTLD_LOCAL));
    if (handle_)
        return;
    std::string reason = dlerror();
    if (reason.starts_with(link_.string()))
        reason.replace(0, link_.string().size(), name);
    throw Failure(NNPIPE_ERROR_MODEL, name + " cannot be loaded (" + reason +
                                          "). Install what it needs, or compile the model again "
                                          "for this system.");
}

bool OperatorLibrary::has(const std::string &symbol) const
{
    return dlsym(handle_.get(), symbol.c_str()) != nullptr;
}

std::string whyNotLoadable(const char *name)
{
    /* It stays loaded, as vendors' libraries do not all survive being unloaded. */
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL) ? "" : dlerror();
}

} // namespace nnpipe::backend::dlr

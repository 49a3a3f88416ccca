#include <array>

#include <unzip.h>

#include "base/handle.h"
#include "graph/readers.h"

namespace nnpipe::graph {

namespace {

/* Labels and notes are far smaller. What is larger, such as a search index, is left alone. */
constexpr size_t kLargestFile = size_t{2} << 20;
constexpr size_t kMostFiles = 32;

std::optional<std::string> readCurrent(unzFile archive, size_t size)
{
    if (size > kLargestFile || unzOpenCurrentFile(archive) != UNZ_OK)
        return std::nullopt;
    std::string content(size, '\0');
    const int count = unzReadCurrentFile(archive, content.data(), content.size());
    /* Closing checks the sum. */
    if (unzCloseCurrentFile(archive) != UNZ_OK || count != std::ssize(content))
        return std::nullopt;
    return content;
}

} // namespace

std::map<std::string, std::string> readAppendedZip(const Path &file)
{
    std::map<std::string, std::string> files;
    const Handle<void, unzClose> archive(unzOpen64(file.c_str()));
    int status = archive ? unzGoToFirstFile(archive.get()) : UNZ_END_OF_LIST_OF_FILE;
    for (size_t i = 0; i < kMostFiles && status == UNZ_OK; i++) {
        unz_file_info64 info = {};
        std::array<char, 256> name = {};
        if (unzGetCurrentFileInfo64(archive.get(), &info, name.data(), name.size() - 1, nullptr, 0,
                                    nullptr, 0) != UNZ_OK)
            break;
        if (auto content = readCurrent(archive.get(), info.uncompressed_size))
            files[name.data()] = std::move(*content);
        status = unzGoToNextFile(archive.get());
    }
    return files;
}

} // namespace nnpipe::graph

#include "app/recording.h"

#include <array>
#include <fstream>

namespace nnpipe::app {

void trimUnfinishedFragment(const Path &file)
{
    std::error_code failed;
    const uintmax_t length = std::filesystem::file_size(file, failed);
    std::ifstream stream(file, std::ios::binary);

    /* A box begins with its size, big-endian, and its type. */
    std::array<char, 8> header = {};
    for (uintmax_t start = 0; !failed && stream.read(header.data(), header.size());) {
        uintmax_t size = 0;
        for (size_t i = 0; i < 4; i++)
            size = size << 8 | static_cast<uint8_t>(header[i]);
        const std::string_view type(&header[4], 4);
        if (size < header.size() || (start == 0 && type != "ftyp"))
            return;
        if (type == "moof" && start + size > length)
            std::filesystem::resize_file(file, start, failed);
        start += size;
        stream.seekg(static_cast<std::streamoff>(start));
    }
}

} // namespace nnpipe::app

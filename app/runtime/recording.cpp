#include "app/runtime/recording.h"

#include <array>
#include <climits>
#include <fstream>

#include <fcntl.h>

#include "base/text.h"
#include "base/unique_fd.h"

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

std::set<int> numbersInUse(const NumberedName &name)
{
    const Path start(name.before + "0");
    const std::string prefix = name.before.substr(name.before.rfind('/') + 1);
    std::set<int> numbers;
    std::error_code failed;
    for (const std::filesystem::directory_entry &entry : std::filesystem::directory_iterator(
             start.has_parent_path() ? start.parent_path() : ".", failed)) {
        const std::string file = entry.path().filename();
        const size_t fixed = prefix.size() + name.after.size();
        if (file.size() <= fixed || !file.starts_with(prefix) || !file.ends_with(name.after))
            continue;
        if (const auto number =
                parseInteger(file.substr(prefix.size(), file.size() - fixed), 0, INT_MAX / 2))
            numbers.insert(*number);
    }
    return numbers;
}

int nextNumberFor(const NumberedName &name)
{
    const std::set<int> numbers = numbersInUse(name);
    return numbers.empty() ? 0 : *numbers.rbegin() + 1;
}

void removeEarlierSequence(const NumberedName &name)
{
    std::error_code failed;
    for (int number = 0; name.digits && isFile(name.at(number)); number++)
        std::filesystem::remove(name.at(number), failed);
}

NumberedName laterPartsOf(const Path &file)
{
    return {Path(file).replace_extension().string() + "-", 4, file.extension()};
}

Path claimNewFile(const Path &wanted)
{
    const auto isTaken = [](const Path &file) {
        return !UniqueFd(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))
                    .valid() &&
               errno == EEXIST;
    };
    if (!isTaken(wanted) || !isFile(wanted))
        return wanted;
    const NumberedName later = laterPartsOf(wanted);
    int number = std::max(nextNumberFor(later), 2);
    while (isTaken(later.at(number)))
        number++;
    return later.at(number);
}

} // namespace nnpipe::app

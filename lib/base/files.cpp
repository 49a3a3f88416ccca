#include "base/files.h"

#include <algorithm>
#include <cstring>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>

#include <glib.h>

#include "base/error.h"
#include "base/handle.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace nnpipe {

namespace {

/* Room for the 21,843 names of the largest ImageNet set. */
constexpr size_t kTextLimit = size_t{2} << 20;

std::string suggestNeighbour(const Path &path)
{
    constexpr size_t kMostNames = 1000;
    std::vector<std::string> names;
    std::error_code failed;
    std::filesystem::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".",
                                              failed);
    for (; !failed && entry != std::filesystem::directory_iterator() && names.size() < kMostNames;
         entry.increment(failed))
        names.push_back(entry->path().filename());

    const auto nearest = nearestSpelling(path.filename().string(), names);
    if (nearest && *nearest != path.filename())
        return fmt::format("Check the path; did you mean '{}'?", *nearest);
    return "Check the path.";
}

std::string normaliseLineEnds(std::string_view text)
{
    std::string result;
    for (size_t i = 0; i < text.size(); i++) {
        if (text[i] != '\r')
            result += text[i];
        else if (i + 1 == text.size() || text[i + 1] != '\n')
            result += '\n';
    }
    return result;
}

} // namespace

bool isFile(const Path &path)
{
    std::error_code failed;
    return std::filesystem::is_regular_file(path, failed);
}

bool isDirectory(const Path &path)
{
    std::error_code failed;
    return std::filesystem::is_directory(path, failed);
}

bool isDeleted(int fd)
{
    struct stat status = {};
    return fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
           status.st_nlink == 0;
}

Path identityOf(const Path &path)
{
    std::error_code unknown;
    const Path whole = std::filesystem::absolute(path, unknown);
    const Path real = std::filesystem::weakly_canonical(whole, unknown);
    return unknown ? whole : real;
}

std::string errorText(int number)
{
    return std::generic_category().message(number);
}

std::string readStart(const Path &path, std::string_view role, size_t limit)
{
    /* Opening a FIFO would block without O_NONBLOCK. */
    const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status = {};
    if (!file.valid() || fstat(file.get(), &status) != 0) {
        const int number = errno;
        if (number == ENOENT)
            throw Error(ErrorKind::NotFound, "{}: the {} does not exist. {}", path.string(), role,
                        suggestNeighbour(path));
        throw Error(ErrorKind::NotFound,
                    "{}: cannot open the {}: {}. Check the path and permissions.", path.string(),
                    role, errorText(number));
    }
    if (!S_ISREG(status.st_mode))
        throw Error(ErrorKind::NotFound,
                    "{}: found a {} where the {} is wanted. Name the file itself.", path.string(),
                    S_ISDIR(status.st_mode) ? "directory" : "device or pipe", role);
    if (status.st_size == 0)
        throw Error(ErrorKind::Settings,
                    "{}: the {} is empty (0 bytes). Replace it with a whole copy.", path.string(),
                    role);

    std::string bytes(std::min(limit, static_cast<size_t>(status.st_size)), '\0');
    for (size_t done = 0; done < bytes.size();) {
        const ssize_t count = read(file.get(), &bytes[done], bytes.size() - done);
        if (count > 0)
            done += static_cast<size_t>(count);
        else if (count == 0)
            bytes.resize(done);
        else if (errno != EINTR)
            throw Error(ErrorKind::NotFound, "{}: cannot read the {}: {}. Check its storage.",
                        path.string(), role, errorText(errno));
    }
    return bytes;
}

std::string readText(const Path &path, std::string_view role)
{
    std::string text = readStart(path, role, kTextLimit + 1);
    if (text.size() > kTextLimit)
        throw Error(ErrorKind::Settings,
                    "{}: a {} may be at most {} MiB, and this is larger. Check that it is the "
                    "right file.",
                    path.string(), role, kTextLimit >> 20);
    return cleanText(std::move(text), path.string(), role);
}

std::string cleanText(std::string text, const std::string &source, std::string_view role)
{
    const auto refuseAfter = [&](std::string_view valid) {
        return Error(ErrorKind::Settings,
                     "{}:{}: found bytes that are not UTF-8 text. Check that this is a {}, and "
                     "save it as UTF-8.",
                     source, 1 + std::ranges::count(valid, '\n'), role);
    };
    /* A file is UTF-8 unless its byte-order mark declares UTF-16. Nothing else is tried. */
    const bool utf16 = text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
    gsize taken = 0;
    gsize length = 0;
    const Handle<char, g_free> converted(g_convert(text.data(), std::ssize(text), "UTF-8",
                                                   utf16 ? "UTF-16" : "UTF-8", &taken, &length,
                                                   nullptr));
    if (!converted || taken < text.size())
        throw refuseAfter({text.data(), taken});
    /* The conversion lets zero bytes through. */
    if (const char *stop = nullptr; !g_utf8_validate_len(converted.get(), length, &stop))
        throw refuseAfter({converted.get(), stop});

    const std::string_view utf8(converted.get(), length);
    return normaliseLineEnds(utf8.substr(utf8.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

void writeFile(const Path &path, std::string_view content)
{
    GError *failure = nullptr;
    g_file_set_contents(path.c_str(), content.data(), std::ssize(content), &failure);
    if (const Handle<GError, g_error_free> error{failure})
        throw Error(ErrorKind::Output,
                    "{}: cannot write the file: {}. Name a file in a folder that is writable.",
                    path.string(), error->message);
}

void sortByName(std::vector<Path> &paths)
{
    std::sort(paths.begin(), paths.end(),
              [](const Path &a, const Path &b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
}

std::vector<Path> listFolder(const Path &folder)
{
    std::vector<Path> entries;
    std::error_code failed;
    std::filesystem::directory_iterator entry(folder, failed);
    for (; !failed && entry != decltype(entry)(); entry.increment(failed)) {
        if (!entry->path().filename().string().starts_with('.'))
            entries.push_back(entry->path());
    }
    if (failed)
        throw Error(ErrorKind::NotFound, "{}: cannot list the folder: {}. Check the path.",
                    folder.string(), failed.message());
    sortByName(entries);
    return entries;
}

} // namespace nnpipe

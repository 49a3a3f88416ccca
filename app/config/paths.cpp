#include "app/config/paths.h"

#include <algorithm>

#include <sys/stat.h>

#include <fmt/core.h>

#include "base/text.h"
#include "base/url.h"

namespace nnpipe::app {

namespace {

bool isThere(const Path &path)
{
    std::error_code failed;
    return std::filesystem::exists(path, failed);
}

std::string withDoubledPercents(const std::string &text)
{
    std::string doubled;
    for (const char c : text)
        doubled.append(c == '%' ? 2 : 1, c);
    return doubled;
}

} // namespace

NumberedName NumberedName::of(const std::string &name)
{
    constexpr int kMostDigits = 20;
    const size_t fileName = name.rfind('/') + 1;
    for (size_t at = name.size(); at-- > fileName;) {
        if (name[at] != '%')
            continue;
        const size_t end = name.find_first_not_of("0123456789", at + 1);
        if (end == std::string::npos || name[end] != 'd')
            continue;
        const std::string width = name.substr(at + 1, end - at - 1);
        const std::optional<int> digits = width.empty() ? 1 : parseInteger(width, 0, kMostDigits);
        if (digits && (width.empty() || width[0] == '0'))
            return {name.substr(0, at), digits, name.substr(end + 1)};
    }
    return {name};
}

std::string NumberedName::at(int number) const
{
    return digits ? fmt::format("{}{:0{}}{}", before, number, *digits, after) : before;
}

std::string NumberedName::asFormat() const
{
    return withDoubledPercents(before) + (digits ? fmt::format("%0{}d", *digits) : "") +
           withDoubledPercents(after);
}

Path findPath(const Value &value, const std::optional<std::string> &probe)
{
    const std::string wanted = probe.value_or(value.asText());
    const bool beside =
        !isThere(resolvePath(wanted, {})) && isThere(resolvePath(wanted, value.base));
    return resolvePath(value.asText(), beside ? value.base : Path());
}

Path findPlaceFor(const Value &value)
{
    const std::string folder = Path(value.asText()).parent_path();
    return findPath(value, folder.empty() ? "." : folder);
}

std::string fileKeyOf(const Path &path)
{
    struct stat status = {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)
               ? fmt::format("{}:{}", status.st_dev, status.st_ino)
               : identityOf(path).string();
}

std::string extensionOf(const std::string &name)
{
    return toLower(Path(name).extension().string());
}

bool namesJpegOrPng(const std::string &name)
{
    const std::string extension = extensionOf(name);
    return extension == ".jpg" || extension == ".jpeg" || extension == ".png";
}

bool namesRecording(const std::string &name)
{
    return std::ranges::count(words(".mp4 .mkv .mov .webm"), extensionOf(name)) > 0;
}

bool namesV4l2Camera(std::string_view source)
{
    return source.starts_with("/dev/video") || source.starts_with("/dev/v4l/");
}

bool namesLibcamera(std::string_view source)
{
    return source == "libcamera" || source.starts_with("libcamera:");
}

bool namesVideoFile(const std::string &address)
{
    const std::string extension = extensionOf(pathOfUrl(withoutSecrets(address)).value_or(""));
    return std::ranges::count(words(".mp4 .m4v .mov .avi .mkv .webm"), extension) > 0;
}

} // namespace nnpipe::app

#include "app/validation/devices.h"

#include <cstring>
#include <fstream>

#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>

#include <glib.h>
#include <xf86drm.h>

#include "base/error.h"
#include "base/files.h"
#include "base/handle.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace nnpipe {

namespace {

std::vector<Path> entriesStarting(const Path &folder, std::string_view prefix)
{
    std::vector<Path> entries = isDirectory(folder) ? listFolder(folder) : std::vector<Path>();
    std::erase_if(
        entries, [&](const Path &entry) { return !entry.filename().string().starts_with(prefix); });
    return entries;
}

std::string firstLine(const Path &file)
{
    std::string line;
    std::getline(std::ifstream(file), line);
    return line;
}

template <size_t Length>
std::string textOf(const __u8 (&field)[Length])
{
    const auto *text = reinterpret_cast<const char *>(field);
    return {text, strnlen(text, Length)};
}

std::string whyNotOpen(int number)
{
    return errorText(number) +
           (number == EACCES ? ". Add yourself to the group video, and log in again." : ".");
}

std::vector<std::string> formatsOf(int fd, uint32_t type)
{
    constexpr size_t kMost = 256;
    std::vector<std::string> formats;
    for (v4l2_fmtdesc format = {.type = type};
         format.index < kMost && ioctl(fd, VIDIOC_ENUM_FMT, &format) == 0; format.index++) {
        std::string code;
        for (int shift = 0; shift < 32; shift += 8)
            code += static_cast<char>(format.pixelformat >> shift & 0x7f);
        formats.emplace_back(trim(code));
    }
    return formats;
}

/* Codecs, scalers and metadata have such nodes too, and are left out. */
std::optional<Finding> cameraAt(const Path &node)
{
    const UniqueFd fd(open(node.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    if (!fd.valid())
        return Finding{node, false, whyNotOpen(errno)};
    v4l2_capability device = {};
    if (ioctl(fd.get(), VIDIOC_QUERYCAP, &device) != 0)
        return std::nullopt;
    const uint32_t can =
        device.capabilities & V4L2_CAP_DEVICE_CAPS ? device.device_caps : device.capabilities;
    if (!(can & (V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE)))
        return std::nullopt;

    constexpr size_t kShown = 12;
    std::vector<std::string> formats =
        formatsOf(fd.get(), can & V4L2_CAP_VIDEO_CAPTURE ? V4L2_BUF_TYPE_VIDEO_CAPTURE
                                                         : V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE);
    const bool onlyJpeg = formats == std::vector<std::string>{"MJPG"};
    if (formats.size() > kShown) {
        formats.resize(kShown);
        formats.emplace_back("and more");
    }
    return Finding{node, true,
                   fmt::format("{} ({}), in {}. Use v4l2src device={}{}", textOf(device.card),
                               textOf(device.driver), join(formats, " "), node.string(),
                               onlyJpeg ? " ! jpegdec" : "")};
}

/* It is often not the name in sysfs, as with vc4 and virtio_gpu. */
std::string driverOf(const Path &node)
{
    const UniqueFd fd(open(node.c_str(), O_RDWR | O_CLOEXEC));
    const Handle<drmVersion, drmFreeVersion> version(fd.valid() ? drmGetVersion(fd.get())
                                                                : nullptr);
    return version && version->name ? version->name : "";
}

/* A card with no connectors only renders or computes, and is left out. */
std::optional<Finding> displayAt(const Path &node)
{
    const Path folder = "/sys/class/drm" / node.filename();
    const std::string prefix = node.filename().string() + "-";
    const std::vector<Path> connectors = entriesStarting(folder, prefix);
    if (connectors.empty())
        return std::nullopt;
    if (access(node.c_str(), R_OK | W_OK) != 0)
        return Finding{node, false, whyNotOpen(errno)};

    std::vector<std::string> connected;
    for (const Path &connector : connectors) {
        if (firstLine(connector / "status") != "disconnected")
            connected.emplace_back(trim(connector.filename().string().substr(prefix.size()) + " " +
                                        firstLine(connector / "modes")));
    }
    if (connected.empty())
        return Finding{node, false, "No monitor is connected."};
    return Finding{node, true,
                   fmt::format("{}. Use kmssink driver-name={}, while no desktop is running",
                               join(connected), driverOf(node))};
}

} // namespace

std::vector<Finding> findCameras()
{
    std::vector<Finding> cameras;
    for (const Path &node : entriesStarting("/dev", "video")) {
        if (std::optional<Finding> camera = cameraAt(node))
            cameras.push_back(std::move(*camera));
    }
    return cameras;
}

std::vector<Finding> findDisplays()
{
    std::vector<Finding> displays;
    for (const char *variable : {"WAYLAND_DISPLAY", "DISPLAY"}) {
        if (const char *name = g_getenv(variable); name && *name)
            displays.push_back(
                {name, true, fmt::format("A desktop, by {}. Use autovideosink", variable)});
    }
    for (const Path &node : entriesStarting("/dev/dri", "card")) {
        if (std::optional<Finding> display = displayAt(node))
            displays.push_back(std::move(*display));
    }
    return displays;
}

std::string findDisplayDriver()
{
    for (const Path &node : entriesStarting("/dev/dri", "card")) {
        if (displayAt(node).value_or(Finding()).usable)
            return driverOf(node);
    }
    return {};
}

} // namespace nnpipe

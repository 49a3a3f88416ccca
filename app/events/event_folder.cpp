#include "app/events/event_folder.h"

#include <algorithm>

#include <glib.h>

#include "base/error.h"
#include "base/files.h"
#include "publish/json.h"

namespace nnpipe::app {

namespace {

/* An input's name is the user's text, and may not lead out of the folder. */
std::string asFolderName(std::string name)
{
    std::ranges::replace(name, '/', '_');
    return name.starts_with('.') ? "_" + name : name;
}

std::string asFileName(std::chrono::system_clock::time_point time)
{
    std::string name = isoTime(time);
    std::erase_if(name, [](char c) { return c == '-' || c == ':'; });
    return name;
}

constexpr const char *kEventName =
    R"(^\d{8}T\d{6}\.\d{3}Z-[a-z]+-[0-9a-f]{16}-\d+\.(jpg|mp4|mkv)$)";
constexpr const char *kSegmentName = R"(^\d{8}T\d{6}\.\d{3}Z(-\d{4})?\.mkv$)";

std::vector<Path> partsOf(const Path &file)
{
    if (file.extension() == ".mkv")
        return {file, EventFolder::resultsBeside(file)};
    return {file};
}

} // namespace

EventFolder::EventFolder(const SaveConfig &save, const std::string &input)
    : folder_(Path(*save.folder) / asFolderName(input)),
      mostBytes_(static_cast<uintmax_t>(save.mostMebibytes) << 20), pattern_(kEventName)
{
}

EventFolder::EventFolder(const RecordConfig &record, const std::string &input)
    : folder_(Path(*record.folder) / asFolderName(input)),
      mostBytes_(static_cast<uintmax_t>(record.mostMebibytes) << 20), pattern_(kSegmentName)
{
}

void EventFolder::nameFiles(const SaveConfig &save, const std::string &input,
                            const FrameIdentity &frame, Event &event)
{
    const std::string stem =
        std::filesystem::absolute(*save.folder).lexically_normal() / asFolderName(input) /
        fmt::format("{}-{}-{}", asFileName(frame.wallClock),
                    kEventTypeNames.at(static_cast<size_t>(event.type)), event.id);
    if (event.snapshot.empty() && save.snapshots.matches(event))
        event.snapshot = stem + ".jpg";
    if (event.clip.empty() && save.clips.matches(event))
        event.clip = stem + (save.cutsClips() ? ".mkv" : ".mp4");
}

Path EventFolder::placeFor(std::chrono::system_clock::time_point time)
{
    prepare();
    return folder_ / asFileName(time);
}

void EventFolder::prepare()
{
    if (g_mkdir_with_parents(folder_.c_str(), 0777) != 0)
        throw Error(ErrorKind::Output, "{}: cannot make the folder: {}. Set 'folder' to another.",
                    folder_.string(), errorText(errno));
    countEarlier();
    /* Events matter more than their pictures, and the spool may be on the same disk. */
    constexpr uintmax_t kMostKeptFree = uintmax_t{256} << 20;
    std::error_code failed;
    if (const std::filesystem::space_info disk = std::filesystem::space(folder_, failed);
        !failed && disk.available < std::min(disk.capacity / 10, kMostKeptFree))
        throw Error(ErrorKind::Output,
                    "{}: the disk is nearly full, so nothing is saved. Free some space, or lower "
                    "'max-size'.",
                    folder_.string());
}

void EventFolder::keep(const Path &file)
{
    const std::lock_guard lock(mutex_);
    count(file);
    for (; bytes_ > mostBytes_ && files_.size() > 1; files_.pop_front()) {
        std::error_code failed;
        for (const Path &part : partsOf(files_.front().first))
            std::filesystem::remove(part, failed);
        bytes_ -= files_.front().second;
    }
}

/* It comes before this run's first file, as a clock that is behind makes names no guide to age. */
void EventFolder::countEarlier()
{
    const std::lock_guard lock(mutex_);
    if (listed_)
        return;
    for (const Path &earlier : listFolder(folder_)) {
        if (g_regex_match_simple(pattern_, earlier.filename().c_str(), G_REGEX_RAW,
                                 GRegexMatchFlags()))
            count(earlier);
    }
    listed_ = true;
}

/* Events that share a clip each have a share of its size. */
void EventFolder::count(const Path &file)
{
    std::optional<uintmax_t> bytes;
    for (const Path &part : partsOf(file)) {
        std::error_code failed;
        const uintmax_t size = std::filesystem::file_size(part, failed);
        const uintmax_t names = failed ? 0 : std::filesystem::hard_link_count(part, failed);
        if (!failed && names > 0)
            bytes = bytes.value_or(0) + size / names;
    }
    if (bytes)
        bytes_ += files_.emplace_back(file, *bytes).second;
}

} // namespace nnpipe::app

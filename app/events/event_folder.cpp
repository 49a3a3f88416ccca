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

/* Nothing else in the folder is ever removed. */
bool isSavedEvent(const Path &file)
{
    return g_regex_match_simple(R"(^\d{8}T\d{6}\.\d{3}Z-[a-z]+-[0-9a-f]{16}-\d+\.(jpg|mp4)$)",
                                file.filename().c_str(), G_REGEX_RAW, GRegexMatchFlags());
}

} // namespace

EventFolder::EventFolder(const SaveConfig &save, const std::string &input)
    : folder_(Path(*save.folder) / asFolderName(input)),
      mostBytes_(static_cast<uintmax_t>(save.mostMebibytes) << 20)
{
}

Path EventFolder::placeFor(const FrameIdentity &frame, const Event &event)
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
    std::string time = isoTime(frame.wallClock);
    std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
    return folder_ / fmt::format("{}-{}-{}", time,
                                 kEventTypeNames.at(static_cast<size_t>(event.type)), event.id);
}

void EventFolder::keep(const Path &file)
{
    const std::lock_guard lock(mutex_);
    count(file);
    for (; bytes_ > mostBytes_ && files_.size() > 1; files_.pop_front()) {
        std::error_code failed;
        std::filesystem::remove(files_.front().first, failed);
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
        if (isSavedEvent(earlier))
            count(earlier);
    }
    listed_ = true;
}

/* Events that share a clip each have a share of its size. */
void EventFolder::count(const Path &file)
{
    std::error_code failed;
    const uintmax_t size = std::filesystem::file_size(file, failed);
    const uintmax_t names = failed ? 0 : std::filesystem::hard_link_count(file, failed);
    if (!failed && names > 0)
        bytes_ += files_.emplace_back(file, size / names).second;
}

} // namespace nnpipe::app

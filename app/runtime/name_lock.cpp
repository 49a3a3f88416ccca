#include "app/runtime/name_lock.h"

#include <map>
#include <mutex>

#include <fcntl.h>

#include <glib.h>

#include "base/error.h"

namespace nnpipe::app {

/*
 * The lock is on one byte of the folder, chosen by the name, so it needs no file. A folder can be
 * locked only for reading, so the test is whether a lock for writing would have to wait.
 */
NameLock::NameLock(const Path &file, const std::string &shownAs)
{
    static std::mutex mutex;
    static std::map<Path, std::weak_ptr<UniqueFd>> held;
    const Path first = identityOf(file);
    const std::lock_guard guard(mutex);
    std::erase_if(held, [](const auto &entry) { return entry.second.expired(); });
    folder_ = held[first].lock();
    if (folder_)
        return;

    folder_ = std::make_shared<UniqueFd>(
        open(first.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct flock range = {};
    range.l_type = F_RDLCK;
    range.l_start = static_cast<off_t>(g_str_hash(first.filename().c_str()) >> 1);
    range.l_len = 1;
    if (fcntl(folder_->get(), F_OFD_SETLK, &range) != 0)
        return;
    range.l_type = F_WRLCK;
    if (fcntl(folder_->get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK)
        throw Error(ErrorKind::Output,
                    "Another app is writing {}. Stop that one, or give each its own name.",
                    shownAs);
    held[first] = folder_;
}

} // namespace nnpipe::app

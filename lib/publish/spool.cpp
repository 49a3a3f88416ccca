#include "publish/spool.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>

#include <glib.h>

#include "base/digest.h"
#include "base/error.h"

namespace nnpipe {

namespace {

std::string spoolFileName(uint64_t number)
{
    return fmt::format("{:016}.json", number);
}

/* A name that is safe in a path, and that no other text gets. */
std::string spoolFolderName(const std::string &shown, const std::string &identity)
{
    constexpr size_t kLongestShown = 60;
    std::string name = shown.substr(0, kLongestShown);
    std::ranges::replace_if(
        name, [](char c) { return !g_ascii_isalnum(c) && c != '-'; }, '_');
    if (name == identity)
        return name;
    return fmt::format("{}-{:.8}", name, sha256Of(identity));
}

/* The descriptor is invalid if the folder is locked, or has just been removed. */
UniqueFd tryToOwn(const Path &folder)
{
    UniqueFd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const bool owned =
        lock.valid() && flock(lock.get(), LOCK_EX | LOCK_NB) == 0 && !isDeleted(lock.get());
    return owned ? std::move(lock) : UniqueFd();
}

std::vector<Spool::Entry> spooledIn(const Path &folder)
{
    std::vector<Spool::Entry> entries;
    std::error_code failed;
    for (const auto &file : std::filesystem::directory_iterator(folder, failed)) {
        const std::string name = file.path().filename();
        uint64_t number = 0;
        std::from_chars(name.data(), name.data() + name.size(), number);
        if (const size_t bytes = file.file_size(failed); !failed && name == spoolFileName(number))
            entries.push_back({number, bytes});
    }
    std::ranges::sort(entries, {}, &Spool::Entry::number);
    return entries;
}

bool writeWhole(const UniqueFd &file, std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t count = write(file.get(), bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR)
            return false;
        bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
    return true;
}

} // namespace

Spool::Spool(const Path &root, const BrokerAddress &broker, const std::string &stream)
{
    /* Whoever adopts a folder holds it for a moment, which is no reason to take another. */
    constexpr int kTriesForEach = 10;
    constexpr int kMostOfAName = 64;

    /* Waiting messages must still be found after TLS is turned on. */
    BrokerAddress plain = broker;
    plain.secure = false;
    const Path parent =
        root / spoolFolderName(broker.protocol + "-" + broker.servers[0].host, plain.uri());
    for (int tries = 0; !lock_.valid(); tries++) {
        const int slot = tries / kTriesForEach + 1;
        folder_ = parent / (spoolFolderName(stream, stream) +
                            (slot > 1 ? fmt::format(".{}", slot) : std::string()));
        const bool usable = g_mkdir_with_parents(folder_.c_str(), 0700) == 0 &&
                            access(folder_.c_str(), R_OK | W_OK) == 0;
        if (usable)
            lock_ = tryToOwn(folder_);
        if (!lock_.valid() && ((!usable && errno != ENOENT) || slot > kMostOfAName))
            throw Error(ErrorKind::Output,
                        "{}: cannot keep a spool here: {}. Set spool to a writable folder on a "
                        "local disk.",
                        folder_.string(), errorText(errno));
        if (!lock_.valid() && usable)
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    if (const std::vector<Entry> found = list(); !found.empty())
        last_ = found.back().number;
}

Spool::~Spool()
{
    rmdir(folder_.c_str());
}

std::vector<Spool::Entry> Spool::list() const
{
    return spooledIn(folder_);
}

Spool::Entry Spool::store(std::string_view payload)
{
    /* The folder may have been removed, or have gone with its disk for a while. */
    if (!isDirectory(folder_) && g_mkdir_with_parents(folder_.c_str(), 0700) == 0)
        lock_ = tryToOwn(folder_);
    const Path path = folder_ / spoolFileName(++last_);
    const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file.valid() && writeWhole(file, payload) && fdatasync(file.get()) == 0 &&
        (fsync(lock_.get()) == 0 || errno == EINVAL))
        return {last_, payload.size()};

    const std::string cause = errorText(errno);
    if (file.valid())
        remove(last_);
    throw Error(ErrorKind::Output,
                "{}: cannot write to the spool: {}. Free some space, or set spool to another "
                "folder.",
                folder_.string(), cause);
}

std::optional<std::string> Spool::load(uint64_t number) const
{
    std::ifstream file(folder_ / spoolFileName(number));
    std::string line;
    return std::getline(file, line) ? std::optional(line) : std::nullopt;
}

void Spool::remove(uint64_t number) const
{
    unlink((folder_ / spoolFileName(number)).c_str());
}

std::vector<Spool::Entry> Spool::adoptOrphans(size_t room)
{
    std::vector<Entry> adopted;
    std::error_code failed;
    for (const auto &other : std::filesystem::directory_iterator(folder_.parent_path(), failed)) {
        const UniqueFd lock = tryToOwn(other);
        if (!lock.valid())
            continue;
        for (const Entry &entry : spooledIn(other)) {
            if (room == 0 || rename((other.path() / spoolFileName(entry.number)).c_str(),
                                    (folder_ / spoolFileName(last_ + 1)).c_str()) != 0)
                break;
            adopted.push_back({++last_, entry.bytes});
            room -= std::min(room, costOnDisk(entry.bytes));
        }
        rmdir(other.path().c_str());
    }
    return adopted;
}

void Spool::takeOver(const Path &former)
{
    const UniqueFd lock = tryToOwn(former);
    if (!lock.valid())
        return;
    for (const Entry &entry : spooledIn(former)) {
        const Path file = former / spoolFileName(entry.number);
        /* The messages in the backlog are put in order by these numbers. */
        last_ = std::max(last_ + 1, entry.number) - 1;
        store(entry.bytes == 0 ? "" : readStart(file, "spooled message", entry.bytes));
        unlink(file.c_str());
    }
    rmdir(former.c_str());
}

size_t Spool::countIn(const Path &folder)
{
    return spooledIn(folder).size();
}

size_t Spool::costOnDisk(size_t bytes)
{
    constexpr size_t kDiskBlock = 4096;
    return (bytes / kDiskBlock + 1) * kDiskBlock;
}

} // namespace nnpipe

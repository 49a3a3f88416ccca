#include "runtime/compiled_cache.h"

#include <algorithm>
#include <fstream>
#include <set>

#include <fcntl.h>
#include <sys/file.h>

#include <glib.h>

#include "base/handle.h"

namespace nnpipe {

namespace {

namespace fs = std::filesystem;

constexpr size_t kMostEntries = 32;
constexpr size_t kKeyDigits = 40;
constexpr const char *kManifest = "manifest";
constexpr const char *kFiles = "files";

class Digest
{
public:
    Digest &addText(std::string_view text)
    {
        add(fmt::format("{}:", text.size()));
        return add(text);
    }

    Digest &addFile(const Path &file)
    {
        std::ifstream stream(file, std::ios::binary);
        std::string block(size_t{1} << 16, '\0');
        while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
            add({block.data(), static_cast<size_t>(stream.gcount())});
        return addText("end");
    }

    std::string hex() const { return g_checksum_get_string(sum_.get()); }

private:
    Digest &add(std::string_view bytes)
    {
        g_checksum_update(sum_.get(), reinterpret_cast<const guchar *>(bytes.data()),
                          std::ssize(bytes));
        return *this;
    }

    Handle<GChecksum, g_checksum_free> sum_{g_checksum_new(G_CHECKSUM_SHA256)};
};

std::string keyOf(const SessionRequest &request, const char *runtimeVersion)
{
    Digest digest;
    digest.addFile(request.file);
    for (const Path &companion : request.companions)
        digest.addFile(companion);
    digest.addText(request.backend).addText(runtimeVersion).addText(request.delegate);
    for (const auto &[key, value] : request.options)
        digest.addText(key).addText(value);
    return digest.hex().substr(0, kKeyDigits);
}

/* A line with the checksum and name of each file. */
std::string manifestOf(const Path &folder)
{
    std::set<Path> files;
    for (const auto &entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file())
            files.insert(entry.path());
    }
    std::string manifest;
    for (const Path &file : files)
        manifest += fmt::format("{} {}\n", Digest().addFile(file).hex(),
                                file.lexically_relative(folder).string());
    return manifest;
}

/* Some file systems have no links. */
void linkFiles(const Path &from, const Path &to)
{
    std::error_code failed;
    fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::create_hard_links, failed);
    if (failed)
        fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::skip_existing);
}

void removeQuietly(const Path &path)
{
    std::error_code failed;
    fs::remove_all(path, failed);
}

/* Entries have no dot in their names, and folders for work in progress do. */
Path makeWorkFolder(const Path &entry)
{
    std::string name = entry.string() + ".XXXXXX";
    if (!mkdtemp(name.data()))
        throw std::system_error(errno, std::generic_category());
    return name;
}

UniqueFd lockFolder(const Path &folder)
{
    UniqueFd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return flock(fd.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(fd) : UniqueFd();
}

/* The user may have named a folder that holds other things too. */
bool isOurs(const Path &path)
{
    const std::string stem = path.stem();
    return stem.size() == kKeyDigits &&
           stem.find_first_not_of("0123456789abcdef") == std::string::npos && isDirectory(path);
}

/* Removes what crashed sessions left behind, and the entries that were used longest ago. */
void sweep(const Path &root)
{
    const auto settled = fs::file_time_type::clock::now() - std::chrono::minutes(1);
    std::set<std::pair<fs::file_time_type, Path>> entries;
    std::error_code failed;
    for (const auto &entry : fs::directory_iterator(root, failed)) {
        const fs::file_time_type used = entry.last_write_time(failed);
        if (!isOurs(entry.path()))
            continue;
        if (!entry.path().has_extension())
            entries.emplace(used, entry.path());
        else if (used < settled && lockFolder(entry.path()).valid())
            removeQuietly(entry.path());
    }
    for (; entries.size() > kMostEntries; entries.erase(entries.begin()))
        removeQuietly(entries.begin()->second);
}

} // namespace

std::unique_ptr<CompiledCache> CompiledCache::open(const SessionRequest &request,
                                                   const char *runtimeVersion,
                                                   std::vector<std::string> &warnings) noexcept
{
    if (request.compiledCache.empty())
        return nullptr;
    try {
        fs::create_directories(request.compiledCache);
        return std::make_unique<CompiledCache>(request.compiledCache /
                                               keyOf(request, runtimeVersion));
    } catch (const std::system_error &error) {
        warnings.push_back(fmt::format(
            "the compiled model cannot be kept in {} ({}), so every start compiles it. Set "
            "NNPIPE_COMPILED_CACHE to a writable folder, or to none.",
            request.compiledCache.string(), error.code().message()));
    } catch (const std::exception &) {
        return nullptr;
    }
    return nullptr;
}

CompiledCache::CompiledCache(Path entry)
    : entry_(std::move(entry)), private_(makeWorkFolder(entry_)), lock_(lockFolder(private_))
{
    sweep(entry_.parent_path());
    try {
        fill();
    } catch (const fs::filesystem_error &) {
        manifest_.clear();
    }
    if (wasHit())
        return;
    std::error_code failed;
    for (const auto &file : fs::directory_iterator(private_, failed))
        removeQuietly(file.path());
}

CompiledCache::~CompiledCache()
{
    removeQuietly(private_);
}

void CompiledCache::fill()
{
    std::string stored;
    if (!std::getline(std::ifstream(entry_ / kManifest), stored, '\0'))
        return;
    linkFiles(entry_ / kFiles, private_);
    if (manifestOf(private_) != stored)
        return;
    manifest_ = std::move(stored);
    std::error_code failed;
    fs::last_write_time(entry_, fs::file_time_type::clock::now(), failed);
}

void CompiledCache::publish()
{
    if (std::exchange(published_, true))
        return;
    Path fresh;
    try {
        const std::string manifest = manifestOf(private_);
        if (manifest == manifest_ || manifest.empty())
            return;
        fresh = makeWorkFolder(entry_);
        linkFiles(private_, fresh / kFiles);
        std::ofstream(fresh / kManifest) << manifest;
        removeQuietly(entry_);
        fs::rename(fresh, entry_);
    } catch (const std::system_error &) {
        /* The disk is full, or another process was quicker. The model runs all the same. */
        removeQuietly(fresh);
    }
}

void CompiledCache::discard()
{
    if (wasHit())
        removeQuietly(entry_);
}

} // namespace nnpipe

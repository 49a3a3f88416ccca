#pragma once

#include "base/unique_fd.h"
#include "runtime/session.h"

namespace nnpipe {

/*
 * One session's use of the cache of compiled models. The runtime works in a private folder, which
 * starts with links to the cached files if they match their checksums. So it never sees a truncated
 * file, nor one that another process is still writing.
 */
class CompiledCache
{
public:
    /* Null if the request has no cache, or with a warning if that cannot be used. */
    static std::unique_ptr<CompiledCache> open(const SessionRequest &request,
                                               const char *runtimeVersion,
                                               std::vector<std::string> &warnings) noexcept;

    explicit CompiledCache(Path entry);
    CompiledCache(const CompiledCache &) = delete;
    CompiledCache &operator=(const CompiledCache &) = delete;
    ~CompiledCache();

    const Path &directory() const { return private_; }
    bool wasHit() const { return !manifest_.empty(); }

    /* Keeps what the runtime has written, for later sessions. Only the first call does anything. */
    void publish();
    /* Forgets files that the runtime could not use. */
    void discard();

private:
    void fill();

    Path entry_;
    Path private_;
    /* Its lock shows that the private folder is in use. */
    UniqueFd lock_;
    /* Of the files that were found. */
    std::string manifest_;
    bool published_ = false;
};

} // namespace nnpipe

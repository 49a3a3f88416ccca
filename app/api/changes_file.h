#pragma once

#include <array>
#include <functional>
#include <set>

#include "app/config/site_changes.h"
#include "base/files.h"

namespace nnpipe::app {

/* Keeps what the API has changed of one config. The shards of that config share it. */
class ChangesFile
{
public:
    explicit ChangesFile(const Path &config);

    const Path &path() const { return path_; }

    /* Empty if there is no file. Throws Error for one that cannot be read. */
    SiteChanges load() const;
    /* It is on the disk when these return. They throw Error if not. */
    void store(const WrittenSite &site, const std::string &input, const InputChange &change) const;
    void bringUpToDate(const WrittenSite &site) const;
    void noteEnded(const std::set<std::string> &inputs) const;

private:
    void linkNames() const;
    void update(const std::function<void(SiteChanges &)> &change) const;

    /* For the config's path as it is given, and with its folder's links resolved. */
    std::array<Path, 2> names_;
    Path path_;
};

} // namespace nnpipe::app

#pragma once

#include "app/config/flows.h"

namespace nnpipe::app {

/* An input's entry, and the keys to read if those are not the entry's own. */
struct InputEntry : YamlFile::Entry {
    std::optional<std::vector<YamlFile::Entry>> changedKeys;
};

/* Lays the changes over the file's inputs and flows. Returns the inputs as they are written. */
WrittenSite applyChanges(const YamlFile &file, const SiteChanges &changes,
                         std::vector<InputEntry> &inputs, std::vector<WrittenFlow> &flows);

} // namespace nnpipe::app

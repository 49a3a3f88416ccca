#pragma once

#include "app/config/app_config.h"
#include "app/config/diagnostics.h"

namespace nnpipe::app {

/* Where a config comes from. */
struct ConfigSource {
    Path file;
    /* Set if a program has made the config. `file` is then only its name in messages. */
    std::optional<std::string> text;
    /* If set, this is what the file held, and it is not read again. */
    std::shared_ptr<const std::string> content;
    SiteChanges changes;
};

/*
 * Opens nothing but the file. Mistakes go to the diagnostics, and the result then holds as
 * much as could be understood.
 */
AppConfig readAppConfig(const ConfigSource &source, Diagnostics &diagnostics);

} // namespace nnpipe::app

#pragma once

#include <map>
#include <set>

#include "app/config/config_file.h"
#include "app/config/shard.h"
#include "app/validation/preflight.h"

namespace nnpipe::app {

/* One shard's part of a config file, with its models loaded. */
struct LoadedConfig {
    /* At a reload, `running` is the config that this one is to replace. With `text`, no file is
     * read. */
    LoadedConfig(const Path &file, const Shard &shard, Purpose purpose,
                 const std::stop_token &stop = {}, const AppConfig *running = nullptr,
                 const std::optional<std::string> &text = {});
    /* The running config with these changes in place of the stored ones. Its file is not read. */
    LoadedConfig(const AppConfig &running, const SiteChanges &changes, const std::string &edited,
                 const Shard &shard, const std::stop_token &stop);

    /* Only if there are no errors. */
    Plan plan() const;
    /* Whether any flow writes its results to standard output. */
    bool printsResults() const;
    /* Loads the models of these flows from their files as they are now. It sets `unloadable`. */
    void reloadModels(const std::set<std::string> &flows, const std::stop_token &stop);

    Diagnostics diagnostics;
    AppConfig config;
    Preflight preflight;
    /* Whether the inputs of all shards end by themselves. */
    bool ends = true;
    /* By the destination and the name of the file, as that was when the config was read. */
    std::map<std::pair<std::string, std::string>, std::string> credentialsDigests;
    /* By their names, the same for scripts, decoders, galleries and keys. */
    std::map<std::string, std::string> otherDigests;
    /* The flows whose models could not be loaded again, with the reasons. */
    std::map<std::string, std::string> unloadable;
    /* The inputs whose stored changes no longer work, with the reasons. */
    std::map<std::string, std::string> leftOut;

private:
    /* By the name of the input. */
    using Causes = std::map<std::string, std::string>;

    /* It does not leave out the `edited` input. */
    void loadWhatCanRun(ConfigSource source, const Shard &shard, Purpose purpose,
                        const std::stop_token &stop, const AppConfig *running,
                        const std::string &edited);
    Causes findBrokenChanges(const SiteChanges &changes, const AppConfig *running) const;
    Causes findUncoveringChanges(const SiteChanges &changes) const;
    void load(const ConfigSource &source, const Shard &shard, Purpose purpose,
              const std::stop_token &stop, const AppConfig *running);
    void validatePlan(Purpose purpose);
};

} // namespace nnpipe::app

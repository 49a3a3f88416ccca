#pragma once

#include <stop_token>

#include "base/error.h"
#include "base/files.h"
#include "tools/subcommands.h"

namespace nnpipe::predict {

/* One input of the app, and where its frames go. */
struct Job {
    enum class Kind { Pictures, Video, PictureUrl, Live };

    Kind kind;
    /* Its stream's name in results. */
    std::string name;
    /* Only pictures have more than one. */
    std::vector<std::string> sources;
    /* The files that it reads. */
    std::vector<Path> files;
    /* As a config's `sink`. Empty for none. */
    std::string output;
};

/* All pictures are one job, and every other source is one. It writes nothing. */
std::vector<Job> planJobs(const PredictOptions &options, const MessageCallback &warn,
                          const std::stop_token &stop);

} // namespace nnpipe::predict

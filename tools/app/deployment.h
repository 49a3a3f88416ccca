#pragma once

#include "app/preflight.h"
#include "app/shard.h"

namespace nnpipe::app {

/* One shard's part of a config file, with its models loaded. */
struct Deployment {
    Deployment(const Path &file, const Shard &shard, Purpose purpose,
               const std::stop_token &stop = {});

    /* Only if there are no errors. */
    Plan plan(PlanUse use) const;
    /* Whether any flow writes its results to standard output. */
    bool printsResults() const;

    Problems problems;
    AppConfig config;
    Preflight preflight;
    /* Whether the inputs of all shards end by themselves. */
    bool ends = true;
};

} // namespace nnpipe::app

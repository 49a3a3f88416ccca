#pragma once

#include <stop_token>

#include "app/plan/plan.h"

namespace nnpipe::app {

/* What is found out about a config before it runs. */
struct Preflight {
    HostCapabilities host;
    /* For each of the config's models. Held, they are not loaded a second time. */
    std::vector<ModelTraits> traits;
};

enum class Purpose {
    /* What the elements will say for themselves is left to them, and a missing camera is waited
       for. */
    Running,
    Checking,
    CheckingSyntax,
};

/*
 * Loads the models, and looks at the files, devices and elements. Checking connects to no host.
 * At a reload, what is wrong with an input or output that is `running` already is only a warning.
 */
Preflight validate(const AppConfig &config, Purpose purpose, Diagnostics &diagnostics,
                   const std::stop_token &stop = {}, const AppConfig *running = nullptr);

/* The part of that which opens nothing. */
void validateSyntax(const AppConfig &config, Diagnostics &diagnostics);

} // namespace nnpipe::app

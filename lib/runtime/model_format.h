#pragma once

#include <set>

#include "base/files.h"
#include "runtime/settings.h"

namespace nnpipe {

/*
 * The backends that may load a model file, best first, from its content and extension. If one is
 * requested, this checks that it can read the file, as far as that is known without loading it.
 */
std::vector<std::string> backendsFor(const Path &file, const Setting<std::string> &requested);

/* Those of the backends that are known to have a delegate of this name, or else all of them. */
std::vector<std::string> backendsWith(const std::string &delegate,
                                      std::vector<std::string> backends);

/* As in "an OpenVINO IR". */
std::string describeFormat(const Path &file);

/* Whether it is one of this project's, be it installed or not. */
bool isOwnBackend(const std::string &name);
std::vector<std::string> ownBackends();

/* What a model that was compiled for one accelerator cannot run without. */
struct Accelerator {
    const char *name;
    const char *delegate;
    const char *library;
    /* The custom operator that holds the compiled graph. */
    const char *operation;
};

/* Null for a model that a CPU can run. */
const Accelerator *acceleratorFor(const std::set<std::string> &operators);

/* The files beside a model that hold the rest of it, such as an IR's weights. */
std::vector<Path> companionsOf(const Path &file);

} // namespace nnpipe

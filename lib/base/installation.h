#pragma once

#include <vector>

#include "base/files.h"

namespace nnpipe {

/* Where the parts of the product are, found relative to the running code so that it can move. */
struct Installation {
    std::vector<Path> backendDirectories;
    Path publisherDirectory;
    Path zooDirectory;
    Path modelCache;
    /* For what runtimes compile. Empty if the user wants none. */
    Path compiledCache;
    /* Where events wait for a broker, unless the user names a folder. */
    Path spool;
    /* Where apps keep the counts of their endless inputs. */
    Path counts;
    /* Where apps keep what their API has changed, and their recent events. */
    Path sites;
    Path worker;
    /* For the user's scripts and decoders: the module, its programs and its Python package. */
    Path userCodeDirectory;
    Path glDirectory;

    /* `directory` holds the running binary, and `installedAs` is that folder below the prefix. */
    static Installation around(const Path &directory, const Path &installedAs);

    /* The same for the shared library that holds this code. */
    static Installation aroundThisLibrary(const Path &installedAs);
};

} // namespace nnpipe

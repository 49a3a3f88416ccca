#pragma once

#include <filesystem>
#include <string>

namespace nnpipe::backend::dlr {

using Path = std::filesystem::path;

/*
 * The three files of a TVM bundle. DLR's own search gives up on a second .json or .so in the
 * folder, and does not know TI's suffixes.
 */
struct Bundle {
    /* Takes the folder or any of the files. Throws unless all are there and suit this machine. */
    static Bundle find(const Path &model);

    Path library;
    Path graph;
    Path weights;
};

std::string readFile(const Path &file);

} // namespace nnpipe::backend::dlr

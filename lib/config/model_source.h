#pragma once

#include "base/installation.h"
#include "config/description.h"

namespace nnpipe {

/* A model's file and its description. */
struct ModelSource {
    /* For results: the file's stem, or the zoo's name for it. */
    std::string name;
    /* For a remote model, its URL without the credentials. */
    Path file;
    Description description;
    /* Warnings about settings that cannot be applied. */
    std::vector<std::string> warnings;

    /* The file and description to use instead, on a machine where the backend has the delegate. */
    struct Accelerated {
        Path file;
        Description description;
        std::string backend;
        std::string delegate;
        /* The message for the user if the accelerator is not usable. */
        std::string absence;
    };
    std::optional<Accelerated> accelerated;

    /* The user's description in our format, or for a bare file where one would be found. Else
     * empty. */
    Path descriptionFile;
    /* The "user:password" that a URL had, kept apart so that no message can hold it. */
    std::string credentials;
};

/* Follows a description, folder, bare file, TI bundle, JeVois entry, zoo name or URL. It never
 * downloads or connects. */
ModelSource findModel(const ModelReference &reference, const Installation &installation);

/* The TVM parameter file in this folder, or else the path unchanged. */
Path fileOfTvmBundle(const Path &path);

} // namespace nnpipe

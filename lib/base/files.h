#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace nnpipe {

using Path = std::filesystem::path;

bool isFile(const Path &path);
bool isDirectory(const Path &path);
/* Whether an open regular file or folder has lost its last name. */
bool isDeleted(int fd);

/* The same for all names of one file, which need not exist. */
Path identityOf(const Path &path);

/* The message for an errno value. */
std::string errorText(int number);

/*
 * Up to `limit` bytes from the start of a regular file that is not empty. `role` says in errors
 * what the file is for, as in "label file".
 */
std::string readStart(const Path &path, std::string_view role, size_t limit);

/* A whole text file as UTF-8 with LF line ends and no byte-order mark. */
std::string readText(const Path &path, std::string_view role);
/* The same for a file that is in memory. */
std::string cleanText(std::string text, const std::string &source, std::string_view role);

/* Replaces the file in one step, so that a failure leaves the old one. */
void writeFile(const Path &path, std::string_view content);

/* Numbers in the names are compared by their values. */
void sortByName(std::vector<Path> &paths);

/* The entries of a folder, in that order. Hidden ones are left out. */
std::vector<Path> listFolder(const Path &folder);

} // namespace nnpipe

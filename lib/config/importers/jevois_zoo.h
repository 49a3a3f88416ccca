#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/value.h"

namespace nnpipe {

/* One model of a JeVois zoo file, with the defaults that were in force above it. */
struct JevoisEntry {
    std::string name;
    /* As in "npu.yml:120". */
    std::string place;
    /* The folder of the first zoo file. */
    Path root;
    std::map<std::string, Value> keys;

    std::string textOr(const std::string &key, const char *absent) const;
    /* As JeVois's menu has it: "NPU:Detect:yolo11n-512x288". */
    std::string fullName() const;
};

struct JevoisZoo {
    std::vector<JevoisEntry> entries;
    /* Included files that do not exist. Only an entry that is not found makes that matter. */
    std::vector<std::string> missing;
};

/* Whether the file starts as OpenCV's YAML does, which JeVois uses. */
bool isJevoisZoo(const Path &path);

JevoisZoo readJevoisZoo(const Path &path);

/* The first entry with this name or full name. An empty name will do if there is only one. */
JevoisEntry findJevoisEntry(const Path &path, const std::string &name);

} // namespace nnpipe

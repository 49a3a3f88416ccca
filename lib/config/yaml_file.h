#pragma once

#include <string>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "config/value.h"
#include "core/files.h"

namespace nnpipe {

/* Whether it ends in .yaml or .yml. */
bool isYamlName(const Path &path);

/* A parsed YAML file whose errors name the line. */
class YamlFile
{
public:
    // NOLINTNEXTLINE(bugprone-exception-escape): assigning a node may throw, and is not noexcept
    struct Entry {
        std::string name;
        /* As in "model.yaml:7". */
        std::string place;
        YAML::Node node;
    };

    /* `role` says in errors what the file is for. */
    YamlFile(const Path &path, std::string_view role);

    /* Reads JSON, or a Python list or dict. `source` says in errors where it came from. */
    static YamlFile ofLiteral(std::string_view text, const std::string &source,
                              std::string_view role);

    /* The entries of a mapping, in order. No name comes twice. */
    std::vector<Entry> entriesOf(const Entry &mapping) const;
    std::vector<Entry> entriesWithRepeats(const Entry &mapping) const;
    /* The items of a list, each with the list's name. */
    std::vector<Entry> itemsOf(const Entry &list) const;
    const Entry &root() const { return root_; }

    Value valueOf(const Entry &entry) const;

private:
    YamlFile(const Path &path, const std::string &content, std::string_view role);

    std::string joinedOf(const YAML::Node &node, const Entry &owner) const;
    std::string placeOf(const YAML::Mark &mark) const;
    std::string scalarOf(const YAML::Node &node, const Entry &owner) const;

    Path path_;
    Entry root_;
};

} // namespace nnpipe

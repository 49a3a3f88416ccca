#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/files.h"
#include "config/value.h"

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
        /* As in "model.yaml:7". JSON has no line numbers. */
        std::string place;
        YAML::Node node;
    };

    /* In keys, neither case nor hyphen or underscore matters. In the user's own names, both do. */
    enum class Names { Keys, Own };

    /*
     * `role` says in errors what the file is for. If there is a `report`, repeated keys go there
     * and reading goes on.
     */
    YamlFile(const Path &path, std::string_view role, MessageCallback report = {});

    /* The same for content that has been read. Its values may have ${NAME} in them. */
    static YamlFile withVariables(const Path &path, const std::string &content,
                                  std::string_view role, MessageCallback report);

    /* Reads JSON, or a Python list or dict. `source` says in errors where it came from. */
    static YamlFile ofLiteral(std::string_view text, const std::string &source,
                              std::string_view role);

    /* Reads YAML that a property holds. */
    static YamlFile ofText(const std::string &text, const std::string &source,
                           std::string_view role)
    {
        return {source, text, role, {}};
    }

    /* Reads YAML that the user has not seen, so errors name no line. */
    static YamlFile ofGenerated(const std::string &text, const std::string &source,
                                std::string_view role)
    {
        return {source, text, role, {}, false};
    }

    /* The entries of a mapping, in order, and then those that it merges. No name comes twice. */
    std::vector<Entry> entriesOf(const Entry &mapping, Names names = Names::Keys) const;
    std::vector<Entry> entriesWithRepeats(const Entry &mapping) const;
    /* The entry of that name, unless it is null. As in Python, the last of several counts. */
    std::optional<Entry> find(const Entry &mapping, std::string_view name) const;
    /* The items of a list, each with the list's name. */
    std::vector<Entry> itemsOf(const Entry &list) const;
    const Entry &root() const { return root_; }
    /* Where its relative paths start. */
    Path folder() const { return path_.parent_path(); }

    Value valueOf(const Entry &entry) const;
    /* As it is written, with no variable filled in. */
    std::string jsonOf(const Entry &entry) const;
    bool hasAnchor(const Entry &entry) const { return anchored_.contains(entry.node.Mark().pos); }

private:
    YamlFile(const Path &path, const std::string &content, std::string_view role,
             MessageCallback report, bool namesLines = true);
    YamlFile(const Path &path, const YAML::Node &root, std::string_view role);

    std::string joinedOf(const YAML::Node &node, const Entry &owner) const;
    std::string placeOf(const YAML::Mark &mark) const;
    std::string textIn(const YAML::Node &node, const Entry &owner) const;
    std::string scalarOf(const YAML::Node &node, const Entry &owner) const;

    Path path_;
    MessageCallback report_;
    bool namesLines_ = true;
    bool hasVariables_ = false;
    Entry root_;
    std::set<int> anchored_;
};

} // namespace nnpipe

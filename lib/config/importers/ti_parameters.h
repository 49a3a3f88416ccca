#pragma once

#include <memory>
#include <optional>

#include "config/yaml_file.h"
#include "graph/graph.h"

/* What the files that read a TI bundle share. */
namespace nnpipe {

/* A param.yaml. It has no version, so each generation is told by the keys that it has. */
class TiParameters
{
public:
    explicit TiParameters(const Path &path) : path_(path), file_(path, "TI param.yaml") {}

    const Path &path() const { return path_; }
    const YamlFile &file() const { return file_; }

    /* For a path such as "session.model_path". Null counts as absent. */
    std::optional<YamlFile::Entry> entry(std::string_view keys) const;
    std::optional<Value> value(std::string_view keys) const;
    /* Unset if it is absent. Of a list such as [true, corner], the first item counts. */
    Setting<bool> flag(std::string_view keys) const;

private:
    Path path_;
    YamlFile file_;
};

/* By the model's class index. Unset if the bundle does not name its classes. */
Setting<std::shared_ptr<const Labels>> readTiLabels(const TiParameters &parameters);
Setting<Skeleton> readTiSkeleton(const TiParameters &parameters);

/* Adds how the outputs are read, for the description's task. */
void describeTiOutputs(const TiParameters &parameters, const std::optional<Graph> &graph,
                       bool accelerated, Description &description);

} // namespace nnpipe

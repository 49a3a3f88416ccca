#include "config/importers/jevois_zoo.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "config/yaml_file.h"

namespace nnpipe {

namespace {

constexpr size_t kMostFiles = 256;

/* The files repeat keys and depend on their order, so they are walked and never made into maps. */
class ZooWalker
{
public:
    explicit ZooWalker(Path root) : root_(std::move(root)) {}

    void walk(const Path &path)
    {
        std::error_code failed;
        if (!seen_.insert(std::filesystem::weakly_canonical(path, failed)).second)
            return;
        if (seen_.size() > kMostFiles)
            throw Error(ErrorKind::Settings,
                        "{}: a zoo may include at most {} files. Name the one with the model.",
                        path.string(), kMostFiles);

        const YamlFile file(path, "JeVois zoo file");
        std::map<std::string, Value> defaults;
        for (const YamlFile::Entry &entry : file.entriesWithRepeats(file.root())) {
            if (entry.node.IsMap()) {
                JevoisEntry model{entry.name, entry.place, root_, defaults};
                for (const YamlFile::Entry &inner : file.entriesWithRepeats(entry))
                    model.keys[inner.name] = file.valueOf(inner);
                zoo.entries.push_back(std::move(model));
            } else if (entry.name == "unset") {
                defaults.erase(file.valueOf(entry).asText());
            } else if (entry.name == "include" || entry.name == "includedir") {
                include(root_ / file.valueOf(entry).asText());
            } else {
                defaults[entry.name] = file.valueOf(entry);
            }
        }
    }

    JevoisZoo zoo;

private:
    void include(const Path &path)
    {
        if (isFile(path)) {
            walk(path);
            return;
        }
        if (!isDirectory(path))
            zoo.missing.push_back(path.filename());

        std::set<Path> files;
        std::error_code failed;
        std::filesystem::recursive_directory_iterator entry(path, failed);
        for (; !failed && entry != decltype(entry)() && files.size() <= kMostFiles;
             entry.increment(failed)) {
            if (isYamlName(entry->path()))
                files.insert(entry->path());
        }
        for (const Path &file : files)
            walk(file);
    }

    Path root_;
    std::set<Path> seen_;
};

} // namespace

std::string JevoisEntry::textOr(const std::string &key, const char *absent) const
{
    const auto found = keys.find(key);
    return found == keys.end() ? absent : found->second.asText();
}

std::string JevoisEntry::fullName() const
{
    std::string runtime = textOr("nettype", "OpenCV");
    if (runtime == "OpenCV" && textOr("backend", "") == "TimVX")
        runtime = "NPUX";
    if (runtime == "OpenCV" && textOr("backend", "") == "InferenceEngine")
        runtime = textOr("target", "") == "Myriad" ? "VPU" : "VPUX";
    return fmt::format("{}:{}:{}", runtime, textOr("postproc", "Classify"), name);
}

bool isJevoisZoo(const Path &path)
{
    const std::string text = readText(path, "model description");
    const std::string_view start = trim(text);
    return start.starts_with("%YAML 1.0") || start.starts_with("%YAML:1.0");
}

JevoisZoo readJevoisZoo(const Path &path)
{
    ZooWalker walker(path.parent_path());
    walker.walk(path);
    return std::move(walker.zoo);
}

JevoisEntry findJevoisEntry(const Path &path, const std::string &name)
{
    const JevoisZoo zoo = readJevoisZoo(path);
    std::vector<std::string> names;
    for (const JevoisEntry &entry : zoo.entries) {
        if (name == entry.name || name == entry.fullName() ||
            (name.empty() && zoo.entries.size() == 1))
            return entry;
        names.push_back(entry.name);
    }

    const std::string missing =
        zoo.missing.empty() ? ""
                            : fmt::format(" It also includes {}, not found.", join(zoo.missing));
    if (names.empty())
        throw Error(ErrorKind::Settings, "{}: the JeVois zoo file lists no model. Name another.{}",
                    path.string(), missing);
    throw Error(ErrorKind::Settings,
                "{}: the JeVois zoo file has {} models{}. Name one, as in '{}#{}'.{}",
                path.string(), names.size(), name.empty() ? "" : ", but none called '" + name + "'",
                path.filename().string(), nearestSpelling(name, names).value_or(names[0]), missing);
}

} // namespace nnpipe

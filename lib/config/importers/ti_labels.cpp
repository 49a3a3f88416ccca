/* A TI bundle's class names: from the model's index to an id, and from there to a name. */

#include <map>

#include "base/text.h"
#include "config/importers/ti_parameters.h"
#include "config/labels/builtin_labels.h"
#include "config/labels/label_file.h"

namespace nnpipe {

namespace {

constexpr int kLargestId = kMostClasses - 1;

using NamesById = std::map<int, std::string>;

Path datasetOf(const TiParameters &parameters)
{
    return parameters.path().parent_path() / "dataset.yaml";
}

std::vector<YamlFile::Entry> categoriesOf(const YamlFile &dataset)
{
    const std::optional<YamlFile::Entry> list = dataset.find(dataset.root(), "categories");
    if (list && !list->node.IsSequence())
        throw Error(ErrorKind::Settings,
                    "{}: categories must be a list, each with an id and a name.", list->place);
    return list ? dataset.itemsOf(*list) : std::vector<YamlFile::Entry>();
}

NamesById namesInDataset(const Path &path)
{
    const YamlFile dataset(path, "TI dataset.yaml");
    NamesById names;
    for (const YamlFile::Entry &category : categoriesOf(dataset)) {
        const std::optional<YamlFile::Entry> id = dataset.find(category, "id");
        const std::optional<YamlFile::Entry> name = dataset.find(category, "name");
        if (!id || !name)
            throw Error(ErrorKind::Settings,
                        "{}: this category lacks its id or its name. Give both.", category.place);
        names[dataset.valueOf(*id).asInteger(-kLargestId, kLargestId)] =
            dataset.valueOf(*name).asText();
    }
    return names;
}

/* Bundles from before SDK 8.4 only say which data set they are for. */
NamesById namesOfKnownSet(const std::string &set)
{
    NamesById names;
    const bool voc = containsAny(set, {"voc", "cocoseg21"});
    if (voc || set == "coco" || set == "cocokpts") {
        for (const std::string &name : builtinLabels().at(voc ? "voc21" : "coco91"))
            names.emplace(std::ssize(names), name);
    }
    return names;
}

/* From the model's index to the data set's id. */
std::map<int, int> readIds(const std::optional<Value> &value, int highestId)
{
    std::map<int, int> ids;
    const auto numberOf = [&](const std::string &text) {
        return Value{.text = text, .origin = value->origin}.asInteger(-kLargestId, kLargestId);
    };
    if (value && value->kind == Value::Kind::Map) {
        for (const auto &[index, id] : value->entries)
            ids[numberOf(index)] = numberOf(id);
    } else if (value && value->kind != Value::Kind::Text) {
        for (const std::string &id : value->asList())
            ids.emplace(std::ssize(ids), numberOf(id));
    } else {
        const int offset = value ? numberOf(value->text) : 0;
        for (int index = 0; index + offset <= highestId && index <= kLargestId; index++)
            ids[index] = index + offset;
    }
    return ids;
}

} // namespace

Setting<std::shared_ptr<const Labels>> readTiLabels(const TiParameters &parameters)
{
    std::string source = datasetOf(parameters);
    NamesById names;
    if (isFile(source)) {
        names = namesInDataset(source);
    } else if (const auto set = parameters.entry("input_dataset")) {
        const auto name =
            parameters.value(set->node.IsMap() ? "input_dataset.name" : "input_dataset");
        source = name ? name->origin : "";
        names = namesOfKnownSet(name ? name->text : "");
    }
    if (names.empty())
        return {};

    std::optional<Value> offset = parameters.value("metric.label_offset_pred");
    if (!offset)
        offset = parameters.value("postprocess.label_offset_pred");
    Labels labels{.source = source, .matched = true};
    for (const auto &[index, id] : readIds(offset, names.rbegin()->first)) {
        if (index < 0)
            continue;
        labels.names.resize(index + 1);
        labels.names[index] = names.contains(id) ? names[id] : id < 0 ? "background" : "";
    }
    if (labels.names.empty())
        return {};
    return {std::make_shared<const Labels>(std::move(labels)), source};
}

Setting<Skeleton> readTiSkeleton(const TiParameters &parameters)
{
    if (!isFile(datasetOf(parameters)))
        return {};
    const YamlFile dataset(datasetOf(parameters), "TI dataset.yaml");
    for (const YamlFile::Entry &category : categoriesOf(dataset)) {
        const std::optional<YamlFile::Entry> links = dataset.find(category, "skeleton");
        if (!links || !links->node.IsSequence())
            continue;
        Skeleton skeleton;
        for (const YamlFile::Entry &link : dataset.itemsOf(*links)) {
            const std::vector<int> ends = dataset.valueOf(link).asIntegers(1, kLargestId);
            if (ends.size() != 2)
                dataset.valueOf(link).refuse("two joints, counted from 1.");
            skeleton.emplace_back(ends[0] - 1, ends[1] - 1);
        }
        return {skeleton, dataset.valueOf(*links).origin};
    }
    return {};
}

} // namespace nnpipe

#include "app/config/changed_inputs.h"

#include <algorithm>

#include "base/text.h"
#include "config/json_tree.h"
#include "config/setting_text.h"

namespace nnpipe::app {

namespace {

/* An entry may be just its source. A mistake in it is reported when it is read. */
std::vector<YamlFile::Entry> keysOfInput(const YamlFile &file, const YamlFile::Entry &input)
{
    if (input.node.IsMap())
        return file.entriesWithRepeats(input);
    return {{"source", input.place, input.node}};
}

auto flowOfInput(std::vector<WrittenFlow> &flows, const std::string &input)
{
    return std::ranges::find(flows, input, [](const WrittenFlow &one) { return one.input.name; });
}

InputKeys keysInFile(const YamlFile &file, const YamlFile::Entry &input,
                     std::vector<WrittenFlow> &flows)
{
    InputKeys keys;
    for (const YamlFile::Entry &entry : keysOfInput(file, input)) {
        if (!entry.node.IsNull() && canonicalSpelling(entry.name) != "models")
            keys[canonicalSpelling(entry.name)] = file.jsonOf(entry);
    }
    if (const auto flow = flowOfInput(flows, input.name); flow != flows.end()) {
        std::vector<std::string> models;
        std::ranges::transform(flow->models, std::back_inserter(models), &Reference::name);
        keys["models"] = inQuotes(models);
    }
    return keys;
}

void setModels(std::vector<WrittenFlow> &flows, const Reference &input, const YAML::Node &names)
{
    auto flow = flowOfInput(flows, input.name);
    if (flow == flows.end()) {
        std::string name = input.name;
        while (std::ranges::count(flows, name, &Named::name) > 0)
            name += '_';
        flow = flows.insert(flow, {{name, input.place}, input});
    }
    flow->models.clear();
    for (const YAML::Node &name : names)
        flow->models.push_back({name.Scalar(), input.place});
}

void changeInput(const YamlFile &file, const WrittenSite::Input &written, InputEntry &input,
                 std::vector<WrittenFlow> &flows)
{
    const auto differs = [&](const std::string &key) {
        const auto own = written.keys.find(key);
        const auto filed = written.inFile.find(key);
        return own == written.keys.end() ? filed != written.inFile.end()
                                         : filed == written.inFile.end() || *own != *filed;
    };
    std::vector<YamlFile::Entry> keys;
    if (!written.inFile.empty())
        std::ranges::copy_if(
            keysOfInput(file, input), std::back_inserter(keys),
            [&](const YamlFile::Entry &one) { return !differs(canonicalSpelling(one.name)); });

    const std::string place = placeOfChange(input.name);
    if (written.inFile.empty())
        input.place = place;
    for (const auto &[key, json] : written.keys) {
        if (!differs(key))
            continue;
        const YAML::Node node = parseJsonTree(json).value_or(YAML::Node(json));
        if (key == "models")
            setModels(flows, {input.name, place}, node);
        else
            keys.push_back({key, place, node});
    }
    input.changedKeys = std::move(keys);
}

} // namespace

WrittenSite applyChanges(const YamlFile &file, const SiteChanges &changes,
                         std::vector<InputEntry> &inputs, std::vector<WrittenFlow> &flows)
{
    WrittenSite site = {.fileHasInputs = !flows.empty()};
    for (const InputEntry &input : inputs) {
        const InputKeys keys = keysInFile(file, input, flows);
        site.inputs[input.name] = {keys, keys};
    }
    for (const auto &[changed, change] : site.updated(changes)) {
        const std::string &name = changed;
        WrittenSite::Input &written = site.inputs[name];
        written.keys = change.appliedTo(written.inFile);
        if (written.keys == written.inFile)
            continue;
        site.isChanged = true;
        if (written.keys.empty()) {
            std::erase_if(flows, [&](const WrittenFlow &one) { return one.input.name == name; });
            continue;
        }
        auto input = std::ranges::find(inputs, name, &InputEntry::name);
        if (input == inputs.end()) {
            inputs.push_back({{name}});
            input = inputs.end() - 1;
        }
        changeInput(file, written, *input, flows);
    }
    return site;
}

} // namespace nnpipe::app

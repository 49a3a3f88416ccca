/* From a model's source to a loaded model. */

#include <algorithm>

#include "base/text.h"
#include "config/keys.h"
#include "decode/recognise/recognition.h"
#include "model/model.h"
#include "runtime/probe.h"

namespace nnpipe {

namespace {

bool isUsable(const std::string &backend, const std::string &delegate,
              const Installation &installation)
{
    const Backends all = findBackends(installation);
    const Manifest *manifest = findBackend(all, backend);
    return manifest && std::ranges::any_of(probeBackend(*manifest, installation).delegates,
                                           [&](const DelegateFinding &found) {
                                               return found.name == delegate && found.usable;
                                           });
}

ModelSource withSettings(ModelSource source, const InferenceSettings &settings)
{
    source.description = layered({.inference = settings}, source.description);
    return source;
}

/* The accelerated form is taken if the user names its delegate, or names none and has it. */
ModelSource forThisMachine(const ModelSource &source, const InferenceSettings &settings,
                           const Installation &installation, const Model::IsLoaded &isLoaded)
{
    ModelSource plain = withSettings(source, settings);
    if (!source.accelerated)
        return plain;
    const ModelSource::Accelerated &form = *source.accelerated;
    ModelSource fast =
        withSettings({source.name, form.file, form.description, source.warnings}, settings);
    const InferenceSettings &stated = plain.description.inference;
    if (stated.delegate || stated.backend.valueOr(form.backend) != form.backend)
        return toLower(*stated.delegate) == form.delegate ? fast : plain;

    /* A probe takes time, and fails on a device that the loaded model keeps busy. */
    if (isLoaded && isLoaded(fast))
        return fast;
    if (!(isLoaded && isLoaded(plain)) && isUsable(form.backend, form.delegate, installation))
        return fast;
    plain.warnings.push_back(form.absence);
    return plain;
}

} // namespace

ModelFacts factsOf(const Path &file, const std::optional<Graph> &graph)
{
    if (!graph)
        return {file};
    ModelFacts facts{file, true, graph->inputs, graph->outputs};
    for (const GraphNode &node : graph->nodes)
        facts.operators.insert(node.type);
    for (const std::string &name : graph->externalData) {
        if (!isFile(facts.externalData.emplace_back(file.parent_path() / name)))
            throw Error(
                ErrorKind::NotFound,
                "{}: the model keeps its weights in '{}', which is not beside it. Copy that "
                "file too.",
                file.string(), name);
    }
    return facts;
}

std::shared_ptr<const Model> Model::load(const Description &given, const Installation &installation)
{
    return open(resolve(findModel(*given.model, installation), given.inference, installation),
                installation);
}

ModelSource Model::resolve(const ModelSource &source, const InferenceSettings &settings,
                           const Installation &installation, const IsLoaded &isLoaded)
{
    ModelSource resolved = forThisMachine(source, settings, installation, isLoaded);
    /* A misspelt decoder should not wait for the first frame. */
    namedFamily(resolved.description.postprocess);
    return resolved;
}

std::shared_ptr<const Model> Model::open(const ModelSource &source,
                                         const Installation &installation,
                                         const std::stop_token &stop)
{
    const std::optional<Graph> graph = readGraph(source.file);
    ModelFacts facts = factsOf(source.file, graph);
    facts.credentials = source.credentials;
    std::shared_ptr<const Model> model;
    selectBackend(
        facts, source.description.inference, installation,
        [&](Selection selection) {
            model = std::make_shared<const Model>(source, graph, std::move(selection), stop);
            model->loaded_->installation = installation;
        },
        stop);
    return model;
}

} // namespace nnpipe

#include "gst/infer/model_loader.h"

#include "gst/common/queries.h"
#include "gst/elements.h"
#include "gst/infer/name_claim.h"
#include "model/postprocessor.h"

namespace nnpipe {

namespace {

/* Counts that the runtime will not tell are -1. */
void addRuntime(GstStructure *structure, const Model &model)
{
    const SessionInfo &info = model.session().info();
    const auto setText = [&](const char *name, const std::string &text) {
        gst_structure_set(structure, name, G_TYPE_STRING,
                          StringPtr(g_utf8_make_valid(text.c_str(), -1)).get(), nullptr);
    };
    setText("model", model.name());
    setText("backend", info.backend);
    setText("version", info.runtimeVersion);
    setText("delegate", info.delegate);
    setText("device", info.device);
    setText("offload", info.offload.share() ? info.offload.describe() : "unknown");
    setText("cache", info.cache);
    gst_structure_set(structure, "threads", G_TYPE_UINT, info.threads, "nodes", G_TYPE_INT,
                      info.offload.nodes, "offloaded-nodes", G_TYPE_INT,
                      info.offload.offloadedNodes, "subgraphs", G_TYPE_INT, info.offload.subgraphs,
                      "fell-back", G_TYPE_BOOLEAN, static_cast<gboolean>(model.fellBack()),
                      nullptr);
}

guint64 instancesOf(const InferenceScheduler::StreamHandle &handle)
{
    return handle.scheduler().counters().concurrency / handle.model()->session().info().maxInFlight;
}

} // namespace

ModelLoader::ModelLoader(ElementCore &core, GstPad *sink, GstPad *source,
                         InferenceScheduler::Listener listener)
    : core_(core), sink_(sink), source_(source), listener_(std::move(listener)),
      replacement_([this](const std::stop_token &stop) {
          core_.guard(false, [&] {
              replace(stop);
              return true;
          });
      })
{
}

InferenceSettings ModelLoader::load()
{
    /* Unlike unload(), this keeps the name that an element which started earlier has left to it. */
    replacement_.disable();
    modelSlot_->close();
    running_ = core_.properties().text("model");
    const Description given = givenSettings();
    ModelSource source = find(given);
    /* A shared model has the settings of whoever loaded it, whose mode may be another. */
    InferenceSettings settings = layered(given, source.description).inference;
    NameClaim claim(core_.element(), source);
    source.name = claim.name();
    install(shareModel(std::move(source), given.inference, installation()), nullptr);
    claim.keep();
    replacement_.enable();
    return settings;
}

void ModelLoader::unload()
{
    replacement_.disable();
    if (const auto handle = modelSlot_->currentHandle())
        GST_CAT_INFO_OBJECT(core_.category(), core_.element(),
                            "the model ends with %" G_GUINT64_FORMAT " instances",
                            instancesOf(*handle));
    modelSlot_->close();
    NameClaim::release(core_.element());
}

void ModelLoader::addStats(GstStructure *stats) const
{
    const std::shared_ptr<InferenceScheduler::StreamHandle> handle = modelSlot_->currentHandle();
    if (!handle)
        return;
    addRuntime(stats, *handle->model());
    const SessionCounters counters = handle->model()->session().counters();
    const InferenceScheduler::Counters shared = handle->scheduler().counters();
    gst_structure_set(
        stats, "tensor-allocations", G_TYPE_UINT64, counters.allocations, "tensor-copies",
        G_TYPE_UINT64, counters.copies, "restarts", G_TYPE_UINT64, counters.restarts, "worker-pid",
        G_TYPE_INT, counters.worker, "streams", G_TYPE_UINT64, guint64{shared.streams}, "queued",
        G_TYPE_UINT64, guint64{shared.queued}, "runs", G_TYPE_UINT64, shared.runs, "pictures",
        G_TYPE_UINT64, shared.pictures, "instances", G_TYPE_UINT64, instancesOf(*handle), nullptr);
}

Description ModelLoader::givenSettings()
{
    Description given = core_.properties().resolve(core_.name());
    if (!given.model)
        throw Error(ErrorKind::Settings,
                    "{} has no model. Set model to an .onnx or .tflite file, a .yaml description, "
                    "or a name from 'nnpipe models'.",
                    core_.name());
    return given;
}

ModelSource ModelLoader::find(const Description &given) const
{
    ModelSource source = findModel(*given.model, installation());
    /* Unlike the property, this path has no password in it. */
    GST_CAT_INFO_OBJECT(core_.category(), core_.element(), "loading %s", source.file.c_str());
    return source;
}

void ModelLoader::replace(const std::stop_token &stop)
{
    const std::string wanted = core_.properties().text("model");
    try {
        const Description given = givenSettings();
        ModelSource source = find(given);
        NameClaim claim(core_.element(), source);
        source.name = claim.name();
        SharedModel shared = shareModel(std::move(source), given.inference, installation(), stop);
        std::shared_ptr<const InputPlan> plan = dryRun(shared.model, stop);
        if (stop.stop_requested())
            return;
        running_ = wanted;
        install(std::move(shared), std::move(plan));
        claim.keep();
    } catch (const std::exception &error) {
        if (stop.stop_requested())
            return;
        core_.properties().replaceText("model", wanted, running_);
        g_object_notify(G_OBJECT(core_.element()), "model");
        core_.postWarning(fmt::format("The model is not changed, and {} stays in use. {}",
                                      modelSlot_->current().model->file().string(), error.what()));
    }
}

/* Finds out before the switch whether the model suits the other two elements. */
std::shared_ptr<const InputPlan> ModelLoader::dryRun(const std::shared_ptr<const Model> &model,
                                                     const std::stop_token &stop) const
{
    const ModelQuery after = ModelQuery::ask(source_);
    auto plan = std::make_shared<const InputPlan>(planInput(
        *model, {.preprocess = ModelQuery::ask(sink_).preprocess, .postprocess = after.postprocess},
        stop));
    if (!after.lastElement.empty())
        Postprocessor(after.postprocess, {}, {}).dryRun(model, plan->shape);
    plan->refuseGuesses();
    return plan;
}

void ModelLoader::install(SharedModel shared, std::shared_ptr<const InputPlan> plan)
{
    const std::shared_ptr<const Model> model = shared.model;
    if (model != modelSlot_->current().model)
        modelSlot_->switchTo(std::make_shared<InferenceScheduler::StreamHandle>(
                                 std::move(shared.scheduler), listener_, model),
                             std::move(plan));

    for (const std::string &warning : model->warnings())
        core_.postWarning(warning);
    StructurePtr details(gst_structure_new_empty("nnpipe-runtime"));
    addRuntime(details.get(), *model);
    core_.postInfo(model->describeRuntime(), std::move(details));
}

} // namespace nnpipe

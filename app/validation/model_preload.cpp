#include "app/validation/model_preload.h"

#include <algorithm>
#include <fstream>

#include "gst/elements.h"
#include "model/input_plan.h"
#include "model/postprocessor.h"
#include "schedule/shared_schedulers.h"

namespace nnpipe::app {

namespace {

/* By content, since a deployment may copy the same files again, and a change ends all tracks. */
std::string digestOf(const ModelSource &source)
{
    const Handle<GChecksum, g_checksum_free> sum(g_checksum_new(G_CHECKSUM_MD5));
    std::vector<char> block(size_t{1} << 16);
    for (const Path &path : filesOf(source, installation())) {
        std::ifstream file(isFile(path) ? path : Path(), std::ios::binary);
        while (file.read(block.data(), std::ssize(block)).gcount() > 0)
            g_checksum_update(sum.get(), reinterpret_cast<const guchar *>(block.data()),
                              file.gcount());
    }
    return source.file.string() + g_checksum_get_string(sum.get()) + source.credentials;
}

/* The values that mean the same as leaving these keys out. */
Description neutralSettings()
{
    Description neutral;
    for (const auto &[name, text] : {std::pair("zones", "none"),
                                     {"lines", "none"},
                                     {"classes", "all"},
                                     {"trail", "0"},
                                     {"top-k", "5"},
                                     {"post-messages", "false"},
                                     {"keep-tensors", "false"}})
        findKey(name)->assign(neutral, {.text = text});
    neutral.postprocess.maxDetections = {kMostDetections, ""};
    neutral.postprocess.opacity = {kDefaultOpacity, ""};
    return neutral;
}

} // namespace

void loadModel(ModelSource source, const Description &given, ModelTraits &traits,
               const MessageCallback &warn, const std::stop_token &stop)
{
    traits.file = source.file;
    traits.description = source.description;
    traits.weights = digestOf(source);
    const SharedModel shared = shareModel(std::move(source), given.inference, installation(), stop);
    traits.scheduler = shared.scheduler;
    const std::shared_ptr<const Model> &model = shared.model;
    const InputPlan plan = planInput(*model, given);
    traits.labels = *model->postprocessSettings(given.postprocess).labels;
    traits.detector = plan.match && givesDetections(plan.match->family->task);
    traits.defaults = layered(resolvedSettings(*model, given, plan), neutralSettings());
    traits.usualThreshold = plan.match ? plan.match->family->threshold : 1;

    std::ranges::for_each(model->warnings(), warn);
    std::ranges::for_each(plan.warnings, warn);
    Postprocessor postprocessor(given.postprocess, warn, {});
    postprocessor.dryRun(model, plan.shape);
    plan.refuseGuesses();
    traits.classes = postprocessor.classes();
    traits.loaded = true;
}

ModelTraits loadModel(const ModelConfig &config, const std::stop_token &stop)
{
    const Description given = config.describe(false);
    ModelSource source = findModel(*given.model, installation());
    ModelTraits traits = {source.name, true, layered(given, source.description)};
    loadModel(
        std::move(source), given, traits, [](const std::string &) {}, stop);
    return traits;
}

} // namespace nnpipe::app

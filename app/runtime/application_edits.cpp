/* How an application answers the calls of the API that change something. */

#include "app/api/blur_guard.h"
#include "app/api/changes_file.h"
#include "app/api/input_edit.h"
#include "app/config/secrets.h"
#include "app/runtime/application.h"

namespace nnpipe::app {

namespace {

bool hasSameSource(const InputChange &one, const InputChange &other)
{
    return one.edits.contains("source") && other.edits.contains("source") &&
           one.edits.at("source").value == other.edits.at("source").value;
}

} // namespace

void Application::handleEdits()
{
    if (edited_ && editing_.isReady()) {
        RequestQueue::Pending pending = std::move(*edited_);
        edited_.reset();
        Reply reply;
        try {
            reply = finishEdit(pending.request);
        } catch (const Refusal &refusal) {
            reply = Reply::refusal(refusal.status, {refusal.what()});
        } catch (const std::exception &error) {
            reply = Reply::refusal(409, {hideSecrets(error.what())});
        }
        pending.reply.set_value(std::move(reply));
        /* A reload may have been waiting. */
        context_.loop.wake();
        return;
    }
    while (settings_.requests && !edited_ && !reading_.isPending() &&
           (edited_ = settings_.requests->take())) {
        if (edited_->request.kind != WriteRequest::Kind::ResetCounts)
            return beginEdit(edited_->request);
        edited_->reply.set_value(resetCountsOf(edited_->request.input));
        edited_.reset();
    }
}

/* The stored changes are read anew, since another shard may have added to them. */
void Application::beginEdit(const WriteRequest &request)
{
    editing_ = {
        context_.loop,
        [request, running = loadedConfig_->config, shard = settings_.shard,
         isLeftOut = loadedConfig_->leftOut.contains(request.input), stop = abandon_.get_token()] {
            SiteChanges changes = running.written->updated(ChangesFile(running.file).load());
            InputChange after = changeFor(request, running, shard, isLeftOut);
            const InputChange before = changes[request.input];
            after.hasEnded = before.hasEnded && hasSameSource(before, after);
            changes[request.input] = after;
            return Edit{before, after, LoadedConfig(running, changes, request.input, shard, stop)};
        }};
}

Reply Application::finishEdit(const WriteRequest &request)
{
    Edit edit = editing_.take();
    const Diagnostics &diagnostics = edit.loadedConfig.diagnostics;
    if (diagnostics.errors() > 0)
        return Reply::refusal(400, diagnostics.textsOf(true));
    refuseUnsureWeights(edit.loadedConfig);
    Plan plan = edit.loadedConfig.plan();
    ConfigsBlur(edit.loadedConfig.config).refuseToUndo(request.input, plan);
    refuseWeakerBlur(request, plan_, plan, *status_.written);
    for (const std::string &warning : diagnostics.textsOf(false))
        context_.console.sayOnce(Level::Warning, warning);

    const bool existed =
        std::ranges::count(loadedConfig_->config.inputs, request.input, &Named::name) > 0;
    const ChangesFile file(loadedConfig_->config.file);
    file.store(*status_.written, request.input, edit.after);
    try {
        adopt(std::move(edit.loadedConfig), std::move(plan));
    } catch (const Error &) {
        file.store(*status_.written, request.input, edit.before);
        throw;
    }
    show(true);
    const bool removes = request.kind == WriteRequest::Kind::Delete;
    context_.console.say(Level::Warning, fmt::format("The API has {} the input '{}'.",
                                                     removes   ? "removed"
                                                     : existed ? "changed"
                                                               : "added",
                                                     request.input));
    if (removes)
        return {204};
    return {existed ? 200U : 201U, inputAsJson(status_.written->inputs.at(request.input).keys)};
}

/* A later edit of the config is then compared with this one. */
void Application::updateStoredChanges()
try {
    if (!loadedConfig_->config.text)
        ChangesFile(loadedConfig_->config.file).bringUpToDate(*status_.written);
} catch (const Error &error) {
    context_.console.sayOnce(Level::Warning, error.what());
}

/* At the next start, they would add the same results to the same files again. */
void Application::noteEndedJobs()
{
    std::set<std::string> ended;
    for (const std::shared_ptr<InferencePipeline> &inference : graph_.inferences()) {
        const InputPipeline &source = *inference->source();
        const InputConfig &input = source.plan().config;
        if (!source.plan().endless && source.state() == InputPipeline::State::Ended &&
            inference->pipeline().hasEnded() && !inference->pipeline().failure() &&
            status_.written->inputs.at(input.name).inFile.empty() &&
            endedJobs_.insert(input.name).second)
            ended.insert(input.name);
    }
    try {
        if (!ended.empty())
            ChangesFile(loadedConfig_->config.file).noteEnded(ended);
    } catch (const Error &error) {
        context_.console.sayOnce(Level::Warning, error.what());
    }
}

Reply Application::resetCountsOf(const std::string &input)
{
    if (!input.empty() &&
        std::ranges::count(loadedConfig_->config.inputs, input, &Named::name) == 0)
        return Reply::refusal(404, {fmt::format("There is no input '{}'.", input)});
    graph_.resetCounts(input);
    context_.console.say(Level::Warning,
                         input.empty()
                             ? "The API has reset the counts."
                             : fmt::format("The API has reset the counts of '{}'.", input));
    show(true);
    return {204};
}

} // namespace nnpipe::app

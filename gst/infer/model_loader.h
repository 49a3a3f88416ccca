#pragma once

#include "gst/common/element_core.h"
#include "gst/infer/background_task.h"
#include "schedule/model_slot.h"
#include "schedule/shared_schedulers.h"

namespace nnpipe {

/* The part of nninfer that loads its model, replaces it while playing, and reports on it. */
class ModelLoader
{
public:
    /* The pads are for asking the neighbours' settings. */
    ModelLoader(ElementCore &core, GstPad *sink, GstPad *source,
                InferenceScheduler::Listener listener);

    const std::shared_ptr<ModelSlot> &modelSlot() const { return modelSlot_; }

    /* Gives the inference settings: the element's, and otherwise the description's. */
    InferenceSettings load();
    void unload();
    /* The property `model` was set. This may be called on any thread and in any state. */
    void noteChange() { replacement_.request(); }

    void addStats(GstStructure *stats) const;

private:
    Description givenSettings();
    ModelSource find(const Description &given) const;
    void replace(const std::stop_token &stop);
    std::shared_ptr<const InputPlan> dryRun(const std::shared_ptr<const Model> &model,
                                            const std::stop_token &stop) const;
    void install(SharedModel shared, std::shared_ptr<const InputPlan> plan);

    ElementCore &core_;
    GstPad *const sink_;
    GstPad *const source_;
    const InferenceScheduler::Listener listener_;
    const std::shared_ptr<ModelSlot> modelSlot_ = std::make_shared<ModelSlot>();
    /* The property's text for the model in use. Only the thread that is loading uses it. */
    std::string running_;
    BackgroundTask replacement_;
};

} // namespace nnpipe

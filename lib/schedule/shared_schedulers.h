#pragma once

#include <set>

#include "schedule/inference_scheduler.h"

namespace nnpipe {

/* All that hold the graph or its weights. */
std::set<Path> filesOf(const ModelSource &source);

/*
 * The process's scheduler for the model with these settings. It loads the model
 * unless someone holds such a scheduler. Files that have changed since count as another model.
 */
std::shared_ptr<InferenceScheduler> sharedScheduler(ModelSource source,
                                                    const InferenceSettings &settings,
                                                    const Installation &installation,
                                                    const std::stop_token &stop = {});

} // namespace nnpipe

#pragma once

#include <stop_token>

#include "app/plan/element_list.h"
#include "config/model_source.h"

namespace nnpipe::app {

/* Loads and rehearses a model, and adds what that shows to `traits`. */
void loadModel(ModelSource source, const Description &given, ModelTraits &traits,
               const MessageCallback &warn, const std::stop_token &stop);

/* The same for an entry of a config, from its files as they are now. */
ModelTraits loadModel(const ModelConfig &config, const std::stop_token &stop);

} // namespace nnpipe::app

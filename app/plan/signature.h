#pragma once

#include "app/plan/plan.h"

/*
 * What a part of a plan does, as text. A running part can go on under a new plan that has a part
 * with the same signature. Line numbers, the names of elements and the settings that change in
 * place do not count.
 */
namespace nnpipe::app {

std::string signatureOf(const SourcePlan &source);
/* Without its source and its render pipelines. */
std::string signatureOf(const InferencePlan &inference);
/* Without its inference pipeline, its sink and the size that it scales to. */
std::string signatureOf(const RenderPlan &render);
/* Without its tiles. */
std::string signatureOf(const SinkPlan &sink);

} // namespace nnpipe::app

#pragma once

#include "config/section_builder.h"

/* The keys that are about a stream more than about its model. */
namespace nnpipe {

void addCoverageKeys(const SectionBuilder<PreprocessSettings> &section);
void addSavingKeys(const SectionBuilder<PreprocessSettings> &section);
void addSchedulingKeys(const SectionBuilder<InferenceSettings> &section);
void addTrackingKeys(const SectionBuilder<PostprocessSettings> &section);
void addAnalyticsKeys(const SectionBuilder<PostprocessSettings> &section);
void addPublishingKeys(const SectionBuilder<PostprocessSettings> &section);

ClassFilter readClassFilter(const Value &value);

} // namespace nnpipe

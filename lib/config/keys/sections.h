#pragma once

#include "config/keys/section_builder.h"

/* The parts of the key table, and what they share. */
namespace nnpipe {

/* In milliseconds. */
constexpr double kMinute = 60'000;
constexpr double kDay = 86'400'000;

void addPreprocessKeys(std::vector<Key> &keys);
void addInferenceKeys(std::vector<Key> &keys);
void addDecodingKeys(const SectionBuilder<PostprocessSettings> &section);
void addHeadKeys(const SectionBuilder<PostprocessSettings> &section);
void addTrackingKeys(const SectionBuilder<PostprocessSettings> &section);
void addResultKeys(const SectionBuilder<PostprocessSettings> &section);
void addAnalyticsKeys(const SectionBuilder<PostprocessSettings> &section);
void addDrawingKeys(const SectionBuilder<PostprocessSettings> &section);
void addPublishingKeys(const SectionBuilder<PostprocessSettings> &section);

std::string readName(const Value &value);
ClassFilter readClassFilter(const Value &value);

} // namespace nnpipe

#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/text.h"
#include "config/description.h"

/* Each kind of setting as a user would write it. */
namespace nnpipe {

/* In double quotes, as both YAML and JSON read it. */
std::string inQuotes(const std::string &text);
std::string inQuotes(const std::vector<std::string> &list);

std::string textOf(const std::string &text);
std::string textOf(bool flag);
std::string textOf(int number);
std::string textOf(float number);
std::string textOf(Size size);
std::string textOf(const Rect &rect);
std::string textOf(Point point);
std::string textOf(const ClassFilter &filter);
std::string textOf(const LabelFormat &format);
std::string textOf(const PerChannel &numbers);
std::string textOf(const Options &options);
std::string textOf(const std::shared_ptr<const Labels> &labels);
std::string textOf(const std::shared_ptr<const ZoneSpecs> &specs);
std::string textOf(const std::shared_ptr<const ClassLimits> &limits);
std::string textOf(const std::shared_ptr<const GroundSpec> &ground);
std::string textOf(std::chrono::milliseconds time);
std::string textOf(const Destinations &destinations);
std::string textOf(const ColumnPlan &plan);
std::string textOf(const Anchors &anchors);
std::string textOf(const KeypointShape &shape);
std::string textOf(const Skeleton &skeleton);
std::string textOf(const TensorSpec &spec);
std::string textOf(const ExtraInput &input);
std::string textOf(const OutputStep &step);

template <typename T>
std::string textOf(const std::vector<T> &items)
{
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const T &item : items)
        texts.push_back(textOf(item));
    return join(texts, std::is_same_v<T, OutputStep> ? "; " : ",");
}

} // namespace nnpipe

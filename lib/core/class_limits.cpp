#include "core/class_limits.h"

namespace nnpipe {

namespace {

template <typename Get>
std::optional<float> firstLimitFor(const ClassLimits &limits, const Category &category, Get get)
{
    for (const ClassLimits::Entry &entry : limits.entries) {
        if (const std::optional<float> value = get(entry);
            value && entry.classes.matches(category.classId, category.label))
            return value;
    }
    return std::nullopt;
}

} // namespace

float ClassLimits::thresholdFor(const Category &category, float otherwise) const
{
    return firstLimitFor(*this, category, [](const Entry &entry) { return entry.threshold; })
        .value_or(otherwise);
}

float ClassLimits::lowestThreshold(float otherwise) const
{
    for (const Entry &entry : entries)
        otherwise = std::min(otherwise, entry.threshold.value_or(otherwise));
    return otherwise;
}

bool ClassLimits::allowsSize(const Detection &detection, Size frame) const
{
    const auto allows = [&](Range Entry::*range, float (Box::*measure)() const) {
        const auto inPixels = [&](std::optional<float> Range::*end) {
            const std::optional<float> limit = firstLimitFor(
                *this, detection.category, [&](const Entry &entry) { return entry.*range.*end; });
            return limit && *limit <= 1 ? *limit * (Box::of(frame).*measure)() : limit;
        };
        const float value = (detection.box.*measure)();
        return value >= inPixels(&Range::least).value_or(value) &&
               value <= inPixels(&Range::most).value_or(value);
    };
    return allows(&Entry::width, &Box::width) && allows(&Entry::height, &Box::height) &&
           allows(&Entry::area, &Box::area);
}

} // namespace nnpipe

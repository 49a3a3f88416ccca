#include "config/setting_text.h"

namespace nnpipe {

std::string inQuotes(const std::string &text)
{
    std::string quoted = "\"";
    for (const char c : text) {
        const bool special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
        quoted += special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
    }
    return quoted + '"';
}

std::string inQuotes(const std::vector<std::string> &list)
{
    std::vector<std::string> items;
    for (const std::string &item : list)
        items.push_back(inQuotes(item));
    return "[" + join(items, ",") + "]";
}

std::string textOf(const std::string &text)
{
    return text;
}

std::string textOf(bool flag)
{
    return flag ? "true" : "false";
}

std::string textOf(int number)
{
    return std::to_string(number);
}

std::string textOf(float number)
{
    return fmt::format("{:g}", number);
}

std::string textOf(Size size)
{
    return fmt::format("{}x{}", size.width, size.height);
}

std::string textOf(const Rect &rect)
{
    return fmt::format("{},{},{},{}", rect.x, rect.y, rect.width, rect.height);
}

std::string textOf(Point point)
{
    return fmt::format("[{},{}]", point.x, point.y);
}

std::string textOf(const ClassFilter &filter)
{
    return join(filter.names, ",");
}

std::string textOf(const LabelFormat &format)
{
    return format.text;
}

std::string textOf(const PerChannel &numbers)
{
    const std::vector<std::string> texts = {textOf(numbers[0]), textOf(numbers[1]),
                                            textOf(numbers[2])};
    return texts[0] == texts[1] && texts[1] == texts[2] ? texts[0] : join(texts, ",");
}

std::string textOf(const Options &options)
{
    std::vector<std::string> entries;
    for (const auto &[name, value] : options)
        entries.push_back(fmt::format("{}: {}", name, value));
    return "{" + join(entries) + "}";
}

std::string textOf(const std::shared_ptr<const Labels> &labels)
{
    return fmt::format("{} name{}", labels->names.size(), labels->names.size() == 1 ? "" : "s");
}

std::string textOf(const std::shared_ptr<const ZoneSpecs> &specs)
{
    if (!specs)
        return "none";
    const ZoneSpec usual;
    std::vector<std::string> entries;
    for (const ZoneSpec &spec : specs->list) {
        std::string keys = fmt::format("points: [{}]", textOf(spec.points));
        if (spec.classes.names != usual.classes.names)
            keys += ", classes: " + inQuotes(spec.classes.names);
        if (spec.anchor != specs->usualAnchor)
            keys += spec.anchor == AnchorPoint::Center ? ", anchor: center" : ", anchor: bottom";
        if (spec.margin != usual.margin)
            keys += fmt::format(", margin: {}", spec.margin);
        if (spec.delay != usual.delay)
            keys += fmt::format(", delay: {}ms", spec.delay.count());
        if (const std::optional<std::chrono::milliseconds> dwell = spec.dwell)
            keys += fmt::format(", dwell: {}ms", dwell->count());
        if (const std::optional<int> limit = spec.moreThan)
            keys += fmt::format(", more-than: {}", *limit);
        if (const std::optional<int> limit = spec.fewerThan)
            keys += fmt::format(", fewer-than: {}", *limit);
        if (spec.limitDelay != usual.limitDelay)
            keys += ", for: " + textOf(spec.limitDelay);
        if (const auto &[first, second] = spec.directions; spec.directions != usual.directions)
            keys += ", directions: " + inQuotes(std::vector{first, second});
        entries.push_back(fmt::format("{}: {{{}}}", inQuotes(spec.name), keys));
    }
    return "{" + join(entries) + "}";
}

std::string textOf(const std::shared_ptr<const ClassLimits> &limits)
{
    if (!limits)
        return "none";
    std::vector<std::string> entries;
    for (const ClassLimits::Entry &entry : limits->entries) {
        std::vector<std::string> keys;
        for (const auto &[name, value] : {std::pair("threshold", entry.threshold),
                                          {"min-width", entry.width.least},
                                          {"max-width", entry.width.most},
                                          {"min-height", entry.height.least},
                                          {"max-height", entry.height.most},
                                          {"min-area", entry.area.least},
                                          {"max-area", entry.area.most}}) {
            if (value)
                keys.push_back(fmt::format("{}: {}", name, *value));
        }
        entries.push_back(fmt::format("{}: {{{}}}", inQuotes(entry.classes.names[0]), join(keys)));
    }
    return "{" + join(entries) + "}";
}

std::string textOf(const std::shared_ptr<const GroundSpec> &ground)
{
    return ground ? fmt::format("{{points: [{}], positions: [{}]}}", textOf(ground->points),
                                textOf(ground->positions))
                  : "none";
}

std::string textOf(std::chrono::milliseconds time)
{
    return fmt::format("{}ms", time.count());
}

std::string textOf(const Destinations &destinations)
{
    if (destinations.empty())
        return {};
    if (const Destination plain = {destinations[0].place};
        destinations == Destinations{plain} && !plain.place.ends_with(']'))
        return plain.place;
    std::vector<std::string> items;
    for (const Destination &one : destinations) {
        std::string keys = "to: " + inQuotes(one.place);
        if (const std::optional<Publish> publish = one.publish)
            keys += fmt::format(", publish: {}", std::array{"frames", "changes", "events"}.at(
                                                     static_cast<size_t>(*publish)));
        for (const auto &[name, value] : {std::pair("credentials", one.credentials),
                                          {"client-id", one.clientId},
                                          {"home-assistant", one.homeAssistant}}) {
            if (value)
                keys += fmt::format(", {}: {}", name, inQuotes(*value));
        }
        items.push_back("{" + keys + "}");
    }
    return "[" + join(items) + "]";
}

std::string textOf(const ColumnPlan &plan)
{
    return describe(plan);
}

std::string textOf(const Anchors &anchors)
{
    return anchors.file.empty() ? textOf(anchors.numbers) : anchors.file;
}

std::string textOf(const KeypointShape &shape)
{
    return fmt::format("{}x{}", shape.count, shape.values);
}

std::string textOf(const Skeleton &skeleton)
{
    std::vector<std::string> links;
    for (const auto &[from, to] : skeleton)
        links.push_back(fmt::format("{}-{}", from, to));
    return skeleton.empty()             ? "none"
           : skeleton == bodySkeleton() ? "body"
           : skeleton == handSkeleton() ? "hand"
                                        : join(links, ",");
}

std::string textOf(const TensorSpec &spec)
{
    return spec.text;
}

std::string textOf(const ExtraInput &input)
{
    return input.spec.text;
}

std::string textOf(const OutputStep &step)
{
    return step.text;
}

} // namespace nnpipe

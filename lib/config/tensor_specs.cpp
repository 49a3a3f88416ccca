#include "config/tensor_specs.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace nnpipe {

namespace {

constexpr size_t kMostDimensions = 8;
constexpr int kMostElements = 1 << 28;
constexpr size_t kMostSteps = 64;

/* One entry of a list, with where it stands. */
struct Item {
    const std::string &text;
    const std::string &origin;

    [[noreturn]] void refuse(const std::string &cause, const char *remedy) const
    {
        constexpr size_t kLongestQuote = 80;
        throw Error(ErrorKind::Settings, "{}: in '{}', {}. {}", origin,
                    text.substr(0, kLongestQuote), cause, remedy);
    }
};

DataType readType(const std::string &word, const Item &item)
{
    using enum DataType;
    static const std::map<std::string, DataType> kTypes = {
        {"8u", UInt8},    {"8s", Int8},   {"8b", Bool},     {"16u", UInt16}, {"16s", Int16},
        {"16f", Float16}, {"32s", Int32}, {"32f", Float32}, {"64s", Int64},  {"64f", Float64}};
    const auto type = kTypes.find(toLower(word));
    if (type == kTypes.end())
        item.refuse(fmt::format("'{}' is not a type that can be read", word),
                    "Use 8U, 8S, 8B, 16U, 16S, 16F, 32S, 32F, 64S or 64F.");
    return type->second;
}

Shape readShape(const std::string &word, const Item &item)
{
    Shape shape;
    int64_t elements = 1;
    for (const std::string &side : split(toLower(word), 'x')) {
        shape.push_back(parseInteger(side, 1, kMostElements).value_or(0));
        elements *= shape.back();
        if (elements == 0 || elements > kMostElements || shape.size() > kMostDimensions)
            item.refuse(fmt::format("'{}' is not a shape of up to {} dimensions and {} elements",
                                    word, kMostDimensions, kMostElements),
                        "Write it like 1x3x416x416.");
    }
    return shape;
}

float readScale(const std::string &word, const Item &item)
{
    const double scale = parseNumber(word).value_or(0);
    if (scale < 1e-30 || scale > 1e30)
        item.refuse(fmt::format("the scale '{}' is not a number above 0", word), "Correct it.");
    return static_cast<float>(scale);
}

int readWhole(const std::string &word, int least, int most, const Item &item)
{
    const std::optional<int> number = parseInteger(word, least, most);
    if (!number)
        item.refuse(fmt::format("'{}' is not a whole number from {} to {}", word, least, most),
                    "Correct it.");
    return *number;
}

void readQuantization(const std::vector<std::string> &parts, const Item &item, TensorSpec &spec)
{
    constexpr int kLargestZero = 1 << 24;
    constexpr int kMostFractionBits = 64;
    const std::string kind = toLower(parts[0]);
    if (kind == "none" && parts.size() == 1) {
        spec.quantization = Quantization();
    } else if (kind == "dfp" && parts.size() == 2) {
        const int bits = readWhole(parts[1], -kMostFractionBits, kMostFractionBits, item);
        spec.quantization = {std::ldexp(1.0F, -bits), 0};
    } else if ((kind == "aa" || kind == "as") && parts.size() == 3) {
        spec.quantization = {readScale(parts[1], item),
                             readWhole(parts[2], -kLargestZero, kLargestZero, item)};
    } else if (kind == "aps" && parts.size() == 3) {
        spec.channels.axis = readWhole(parts[1], 0, static_cast<int>(spec.shape.size()) - 1, item);
        for (const std::string &scale : words(parts[2]))
            spec.channels.each.push_back({readScale(scale, item), 0});
        if (std::ssize(spec.channels.each) != spec.shape[spec.channels.axis])
            item.refuse(fmt::format("there are {} scales for an axis of {}",
                                    spec.channels.each.size(), spec.shape[spec.channels.axis]),
                        "Give one for each channel.");
    } else {
        item.refuse("the quantisation is not understood",
                    "Use NONE, DFP:bits, AA:scale:zero, AS:scale:zero or APS:axis:scale scale ...");
    }
}

TensorSpec readSpec(const Item &item)
{
    std::vector<std::string> parts = split(item.text, ':');
    TensorSpec spec{item.text};
    const std::string layout = toLower(parts[0]);
    if (layout == "nchw" || layout == "nhwc")
        spec.layout = layout == "nchw" ? Layout::Nchw : Layout::Nhwc;
    if (spec.layout || layout == "na" || layout == "auto")
        parts.erase(parts.begin());
    if (parts.size() < 2)
        item.refuse("a type or a shape is missing",
                    "Write it like NHWC:8U:1x299x299x3:AA:0.0078125:128.");

    spec.type = readType(parts[0], item);
    spec.shape = readShape(parts[1], item);
    if (parts.size() > 2)
        readQuantization({parts.begin() + 2, parts.end()}, item, spec);
    return spec;
}

ExtraInput readExtraInput(const Item &item)
{
    const char *remedy = "Write it like 32F:1:5.0 or 64S:1x2:width height.";
    const std::vector<std::string> parts = split(item.text, ':');
    if (parts.size() != 3)
        item.refuse("a type, a shape and values are wanted", remedy);

    ExtraInput input{{item.text, {}, readType(parts[0], item), readShape(parts[1], item)}};
    for (const std::string &word : words(toLower(parts[2]))) {
        const std::optional<double> number = parseNumber(word);
        if (word == "external")
            item.refuse("the values are left to a program", "Write them in place of 'external'.");
        if (word != "width" && word != "height" && std::abs(number.value_or(INFINITY)) > 1e30)
            item.refuse(fmt::format("'{}' is not a number, width or height", word), remedy);
        input.values.push_back(
            {number.value_or(0), word == "width" ? 1.0 : 0.0, word == "height" ? 1.0 : 0.0});
    }
    const size_t elements = TensorInfo{.shape = input.spec.shape}.elements();
    if (input.values.size() != 1 && input.values.size() != elements)
        item.refuse(
            fmt::format("there are {} values for {} elements", input.values.size(), elements),
            "Give one for each, or one for all.");
    return input;
}

OutputStep readStep(const Item &item)
{
    using enum OutputStep::Kind;
    static const std::map<std::string, OutputStep::Kind> kKinds = {
        {"shape", Reshape}, {"transpose", Transpose}, {"order", Order}, {"split", Split},
        {"merge", Merge},   {"rows", Rows},           {"pick", Pick}};
    const char *remedy = "Use shape(n, AxBxC), transpose(n, axes...), order(outputs...), "
                         "split(n, axis, sizes...), merge(axis, outputs...), "
                         "rows(outputs...) or pick(n, columns...).";
    const std::string &text = item.text;
    const size_t open = text.find('(');
    const auto kind = kKinds.find(canonicalSpelling(text.substr(0, open)));
    if (open == std::string::npos || !text.ends_with(')') || kind == kKinds.end())
        item.refuse("the step is not understood", remedy);

    OutputStep step{text, kind->second};
    std::vector<std::string> arguments = split(text.substr(open + 1, text.size() - open - 2), ',');
    if (step.kind != Order && step.kind != Merge && step.kind != Rows) {
        if (arguments[0] != "*")
            step.output = readWhole(arguments[0], 0, kMostElements, item);
        arguments.erase(arguments.begin());
    }
    const size_t least = step.kind == Split || step.kind == Merge ? 2 : 1;
    if (arguments.size() < least || (step.kind == Reshape && arguments.size() > 1))
        item.refuse("the number of arguments is wrong", remedy);

    if (step.kind == Reshape) {
        step.numbers = readShape(arguments[0], item);
        return step;
    }
    const bool rest = step.kind == Pick && arguments.size() > 1 && arguments.back() == "...";
    for (size_t i = 0; i < arguments.size() - (rest ? 1 : 0); i++)
        step.numbers.push_back(readWhole(arguments[i], 0, kMostElements, item));
    if (rest)
        step.numbers.push_back(OutputStep::kTheRest);
    return step;
}

template <typename T>
std::vector<T> readEach(const std::vector<std::string> &texts, const Value &value,
                        T (*read)(const Item &))
{
    std::vector<T> items;
    for (const std::string &text : texts) {
        if (!text.empty())
            items.push_back(read({text, value.origin}));
    }
    return items;
}

} // namespace

std::vector<TensorSpec> readTensorSpecs(const Value &value)
{
    return readEach(value.asList(), value, readSpec);
}

std::vector<ExtraInput> readExtraInputs(const Value &value)
{
    return readEach(value.asList(), value, readExtraInput);
}

std::vector<OutputStep> readOutputSteps(const Value &value)
{
    const std::vector<std::string> steps =
        value.kind == Value::Kind::List ? value.items : split(value.asText(), ';');
    if (steps.size() > kMostSteps)
        value.refuse(fmt::format("at most {} steps.", kMostSteps));
    return readEach(steps, value, readStep);
}

} // namespace nnpipe

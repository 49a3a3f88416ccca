#include "model/input_plan.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "config/keys.h"
#include "decode/families/family.h"
#include "decode/recognise/recognition.h"
#include "model/input_checks.h"
#include "model/input_quantization.h"
#include "model/input_range.h"
#include "preproc/scale_plan.h"

namespace nnpipe {

namespace {

const char *const kDefault = "the default";
const char *const kFromInput = "the input's shape";

PreprocessSettings over(const PreprocessSettings &stronger, PreprocessSettings weaker)
{
    /* A mean and a std belong together, so they are never taken from two sources. */
    if (stronger.mean || stronger.scale)
        weaker.mean = weaker.scale = {};
    return layered({.preprocess = stronger}, {.preprocess = std::move(weaker)}).preprocess;
}

/* An exporter's sizes hold only while the user has chosen no other, and for the size it made. */
PreprocessSettings exportedSettings(const Model &model, const PreprocessSettings &stated)
{
    const Embedded &embedded = model.embedded();
    if (!embedded.unknownResizing.empty() && !stated.resize)
        throw Error(ErrorKind::Settings,
                    "{}: nnpreproc cannot resize a frame in this way. Set the nearest that it has: "
                    "resize=stretch, resize=crop or 'resize=letterbox align=top-left', with size "
                    "if the input is dynamic, and interpolation.",
                    embedded.unknownResizing);
    PreprocessSettings settings = embedded.description.preprocess;
    const Size fixed = model.inputShape(stated.layout).size;
    const Size size = stated.size.valueOr(fixed);
    if (stated.resize || stated.shortSide || *stated.fit ||
        (size != Size() && size != *settings.size))
        settings.resizeTo = {};
    if (size != Size() || stated.resize || stated.resizeTo || stated.shortSide || stated.regions ||
        stated.tiles)
        settings.fit = {};
    if (size != Size() || *stated.fit)
        settings.shortSide = settings.longSide = {};
    /* Small regions would each be blown up to a frame's size. */
    if (settings.minSide && (stated.regions || stated.tiles))
        settings.resize = {Resize::Letterbox, settings.minSide.origin()};
    if (size != Size() || *stated.fit || stated.shortSide || stated.regions || stated.tiles)
        settings.minSide = {};
    return settings;
}

std::string originOf(const FamilyMatch &match)
{
    return fmt::format("the {} family", match.family->name);
}

/* The family's crop holds only while nobody has said how to resize. */
PreprocessSettings usualSettings(const InputPlan &plan, const PreprocessSettings &stated)
{
    PreprocessSettings usual = plan.match
                                   ? plan.match->preprocessing.asSettings(originOf(*plan.match))
                                   : PreprocessDefaults().asSettings(kDefault);
    if (stated.resize || stated.shortSide || *stated.fit) {
        usual.resizeTo = {};
        usual.cropRounding = {};
    }
    return usual;
}

/* For a model that leaves the size open: its metadata's, or else its family's. */
Setting<Size> usualSize(const Model &model, InputShape shape, const PostprocessSettings &settings,
                        const std::stop_token &stop)
{
    if (const Setting<Size> &size = model.embedded().description.preprocess.size)
        return size;
    if (model.ports().placeholder != Size())
        return {model.ports().placeholder, kFromInput};

    /* Every usual stride divides this. */
    constexpr int kTrialSide = 320;
    if (shape.size != Size() || model.embedded().hints.hidesItsSize)
        return {};
    shape.size = {kTrialSide, kTrialSide};
    try {
        const std::shared_ptr<const FamilyMatch> match = model.family(shape, settings, stop);
        return match ? match->preprocessing.asSettings(originOf(*match)).size : Setting<Size>();
    } catch (const LostInference &) {
        throw;
    } catch (const Error &) {
        /* The model refuses this size, so the user has to give one. */
        return {};
    }
}

/* Fills in the size among the settings too. */
InputShape settleShape(const Model &model, PreprocessSettings &settings,
                       const PostprocessSettings &decoding, const std::stop_token &stop)
{
    InputShape shape = model.inputShape(settings.layout);
    const auto contradicts = [](int fixed, int wanted) { return fixed > 0 && fixed != wanted; };

    const int channels = settings.color && *settings.color == ColorOrder::Gray ? 1 : 3;
    if (settings.color && contradicts(shape.channels, channels))
        throw Error(ErrorKind::Settings,
                    "{}: this gives {} channel{}, but the input of {} is {}. Set color to {}.",
                    settings.color.origin(), channels, channels == 1 ? "" : "s",
                    model.file().string(), model.input().describe(),
                    channels == 1 ? "rgb or bgr" : "gray");
    if (shape.channels == 0)
        shape.channels = channels;

    if (settings.shortSide && (shape.size.width > 0 || shape.size.height > 0))
        throw Error(ErrorKind::Settings,
                    "{}: the input of {} is {}, whose size is not dynamic. Remove this.",
                    settings.shortSide.origin(), model.file().string(), model.input().describe());
    if (settings.shortSide)
        settings.size.inherit(
            {{*settings.shortSide, *settings.shortSide}, settings.shortSide.origin()});
    if (!settings.size)
        settings.size = shape.size.width > 0 && shape.size.height > 0
                            ? Setting(shape.size, kFromInput)
                            : usualSize(model, shape, decoding, stop);
    if (!settings.size)
        throw Error(ErrorKind::Settings,
                    "{0}: the input is {1}, which leaves the picture's size open. Set it, as in "
                    "'nnpreproc size={2}x{2}'.",
                    model.file().string(), model.input().describe(),
                    model.embedded().hints.cutsPatches ? 224 : 320);
    if (contradicts(shape.size.width, settings.size->width) ||
        contradicts(shape.size.height, settings.size->height))
        throw Error(ErrorKind::Settings,
                    "{}: found {}x{}, but the input of {} is {}. Remove this, or make it the "
                    "model's width x height.",
                    settings.size.origin(), settings.size->width, settings.size->height,
                    model.file().string(), model.input().describe());
    shape.size = *settings.size;
    const Size larger = settings.resizeTo.valueOr(shape.size);
    if (larger.width < shape.size.width || larger.height < shape.size.height)
        throw Error(ErrorKind::Settings,
                    "{}: the model's input of {}x{} cannot be cut from {}x{}. Make it at least as "
                    "large.",
                    settings.resizeTo.origin(), shape.size.width, shape.size.height, larger.width,
                    larger.height);
    return shape;
}

/* As Hugging Face's processors for DETR and its successors round it. */
Size sizeForShortSide(const PreprocessSettings &settings, double width, double height)
{
    const double longer = std::max(width, height);
    const double shorter = std::min(width, height);
    const double most = settings.longSide.valueOr(4 * *settings.shortSide);
    const double side = longer / shorter * *settings.shortSide > most ? most * shorter / longer
                                                                      : *settings.shortSide;
    const int shortSide = std::max(1, static_cast<int>(std::nearbyint(side)));
    const int longSide = static_cast<int>(shorter == shortSide ? longer : side * longer / shorter);
    return width < height ? Size{shortSide, longSide} : Size{longSide, shortSide};
}

/* As PaddleOCR's text detectors take it. */
Size sizeForMinSide(const PreprocessSettings &settings, double width, double height)
{
    /* A thin strip must not grow without end. */
    constexpr int kMostAspect = 8;
    const double longer = std::max(width, height);
    const double shrunk = std::min(1.0, settings.longSide.valueOr(kLongestSide) / longer);
    const double grown =
        *settings.minSide / std::max(std::min(width, height), longer / kMostAspect);
    const int step = settings.fitStep.valueOr(kDefaultFitStep);
    const auto side = [&](double length) {
        const double steps = std::nearbyint(std::floor(length * std::max(shrunk, grown)) / step);
        return std::clamp(static_cast<int>(steps) * step, step, kLongestSide);
    };
    return {side(width), side(height)};
}

/* The steps are coarse, so that lines of about one length can share a batch. */
Size widened(Size usual, double aspect)
{
    constexpr int kStep = 32;
    const double steps = std::ceil(std::min<double>(aspect * usual.height, kLongestSide) / kStep);
    return {std::max(usual.width, static_cast<int>(steps) * kStep), usual.height};
}

InputSpec specOf(const TensorInfo &input, const InputShape &shape,
                 const PreprocessSettings &settings)
{
    InputSpec spec{.size = shape.size,
                   .resize = *settings.resize,
                   .align = settings.align.valueOr(Align::Center),
                   .pad = *settings.pad,
                   .color = *settings.color,
                   .layout = shape.layout,
                   .mean = *settings.mean,
                   .scale = settings.scale.valueOr({1, 1, 1}),
                   .type = input.type};
    const std::vector<Quantization> &each = input.channels.each;
    for (size_t channel = 0; channel < spec.quantization.size(); channel++)
        spec.quantization[channel] =
            each.empty() ? input.quantization : each[channel % each.size()];
    if (settings.padColor)
        spec.padColor = *settings.padColor;
    if (settings.resizeTo)
        spec.resizeTo = *settings.resizeTo;
    spec.cropRounding = *settings.cropRounding;
    spec.interpolation = *settings.interpolation;
    return spec;
}

/* Takes the normalisation out of the plan again where the model's input does without. */
void settlePlainPixels(const Model &model, const PreprocessSettings &own, InputPlan &plan)
{
    PreprocessSettings &settings = plan.settings;
    const bool builtIn = model.session().info().takesPixels;
    if (builtIn &&
        (*own.mean != PerChannel() || own.scale.valueOr({1, 1, 1}) != PerChannel{1, 1, 1}))
        throw Error(ErrorKind::Settings,
                    "{}: {} normalises its pixels by itself, as it was compiled to. Remove mean, "
                    "std and normalize, or they would be applied twice.",
                    own.scale ? own.scale.origin() : own.mean.origin(), model.file().string());
    const bool normalised = settings.mean || settings.scale;
    if (builtIn || (isInteger(plan.spec.type) && !own.mean && !own.scale &&
                    !(normalised && usesPartOfItsRange(model.input(), plan.spec)))) {
        settings.mean = settings.scale = {};
        plan.spec = specOf(model.input(), plan.shape, settings);
        plan.spec.quantization.fill(plainPixels(model.input()));
    } else if ((own.mean || own.scale) && asksForPlainPixels(own, plan.spec)) {
        plan.spec.quantization.fill(plainPixels(model.input()));
    }
}

void refuseUndecodable(const Model &model, const PostprocessSettings &settings)
{
    if (const std::string &reason = model.embedded().undecodable;
        !reason.empty() && *settings.decoder != "raw")
        throw Error(ErrorKind::Model, "{} For its numbers as they are, set decoder=raw.", reason);
}

std::string describeAssumed(const Model &model, const Description &stated, const InputPlan &plan)
{
    std::vector<std::string> usual;
    std::vector<std::string> embedded;
    if (plan.match && !namedFamily(stated.postprocess))
        usual.push_back(fmt::format("decoder={}", plan.match->family->name));
    for (const Key &key : allKeys()) {
        const Setting<std::string> value = key.show({.preprocess = plan.settings});
        if (!value || key.show(stated) || value.origin() == stated.preprocess.normalize.origin() ||
            value.origin() == kFromInput ||
            (plan.settings.shortSide && key.name == std::string_view("size")))
            continue;
        const Description &own = model.embedded().description;
        const bool fromFile = key.show(own).origin() == value.origin() ||
                              own.preprocess.normalize.origin() == value.origin();
        (fromFile ? embedded : usual).push_back(fmt::format("{}={}", key.name, *value));
    }

    std::vector<std::string> parts;
    if (!usual.empty())
        parts.push_back(fmt::format("assuming {}", join(usual, " ")));
    if (!embedded.empty())
        parts.push_back(fmt::format("taking {} from its metadata", join(embedded, " ")));
    if (isForUnitPixels(stated.preprocess))
        parts.emplace_back("taking mean and std to be for pixels from 0 to 1");
    return parts.empty() ? ""
                         : fmt::format("{}: {}.", model.file().string(), join(parts, ", and "));
}

} // namespace

InputPlan planInput(const Model &model, const Description &given, const std::stop_token &stop)
{
    Description stated = layered(given, model.description());
    stated.postprocess = model.postprocessSettings(given.postprocess);
    PreprocessSettings own = stated.preprocess;
    PreprocessSettings embedded = exportedSettings(model, own);
    own.shortSide.inherit(embedded.shortSide);
    InputPlan plan{settleShape(model, own, stated.postprocess, stop)};
    plan.match = model.family(plan.shape, stated.postprocess, stop);
    if (plan.match)
        model.keepDetectionsFor(stated.postprocess, plan.match->family->threshold);
    refuseUndecodable(model, stated.postprocess);
    warnOfLabels(model, given.postprocess, plan);
    if (isForUnitPixels(own))
        takeToBytePixels(own);

    own.layout.inherit({plan.shape.layout, kFromInput});
    if (plan.shape.channels == 1)
        own.color.inherit({ColorOrder::Gray, kFromInput});
    const PreprocessSettings usual =
        usualSettings(plan, layered({.preprocess = own}, {.preprocess = embedded}).preprocess);
    const ColorOrder color = own.color.valueOr(embedded.color.valueOr(*usual.color));
    spellOutNormalization(own, color);
    if (color == ColorOrder::Gray && embedded.normalize == Setting(Normalization::ImageNet, ""))
        embedded.normalize = {};
    spellOutNormalization(embedded, color);
    PreprocessSettings &settings = plan.settings;
    settings = over(own, over(embedded, usual));
    plan.spec = specOf(model.input(), plan.shape, settings);

    settlePlainPixels(model, own, plan);
    if (*settings.resize == Resize::Letterbox) {
        settings.align.inherit({plan.spec.align, kDefault});
        settings.pad.inherit({plan.spec.pad, kDefault});
    } else if (*settings.resize != Resize::Line) {
        settings.align = {};
        settings.pad = {};
        settings.padColor = {};
    }

    settleCoverage(model, plan);
    settleAlignment(model, plan);
    checkGateAndFit(model, settings);
    checkOwnSizes(model, plan);
    plan.assumption = describeAssumed(model, stated, plan);
    warnOfFewLevels(model, plan);
    plan.missingSetting = doubtOfRange(model, stated.preprocess, plan);
    return plan;
}

void InputPlan::refuseGuesses() const
{
    if (!missingSetting.empty())
        throw Error(ErrorKind::Settings, "{}", missingSetting);
}

Size fittedSize(const Model &model, const InputPlan &plan, Size picture,
                const DisplayGeometry &display)
{
    const Size most = plan.shape.size;
    const Size upright = display.orientation.apply(picture);
    if (plan.settings.shortSide && plan.settings.tiles.valueOr({1, 1}) == Size{1, 1})
        return sizeForShortSide(plan.settings, upright.width * display.uprightPixelAspect(),
                                upright.height);
    const double width = upright.width * display.uprightPixelAspect();
    if (plan.settings.minSide)
        return sizeForMinSide(plan.settings, width, upright.height);
    if (*plan.settings.widen)
        return widened(most, width / upright.height);
    if (!*plan.settings.fit)
        return most;
    const Size fixed = model.inputShape(plan.settings.layout).size;
    const Size used =
        placePicture({most, Resize::Letterbox}, picture, Rect::of(picture), display).picture.size();
    const int step = plan.settings.fitStep.valueOr(kDefaultFitStep);
    const auto side = [&](int Size::*length) {
        return fixed.*length > 0 ? most.*length
                                 : std::min(most.*length, (used.*length + step - 1) / step * step);
    };
    return {side(&Size::width), side(&Size::height)};
}

Description resolvedSettings(const Model &model, const Description &given, const InputPlan &plan)
{
    Description found;
    const SessionInfo &session = model.session().info();
    found.inference.backend = {session.backend, "the first that loads the file"};
    found.inference.delegate = {session.delegate, "the backend"};
    found.inference.threads = {static_cast<int>(session.threads), "the backend"};
    found.inference.isolation = {Isolation::Process, "the default"};
    if (plan.match) {
        const Family &family = *plan.match->family;
        DecodeSettings &settings = found.postprocess;
        settings = plan.match->settings;
        settings.decoder = {family.name, "what the model looks like"};
        settings.task = {family.task, originOf(*plan.match)};
        settings.threshold = {family.threshold, originOf(*plan.match)};
    }
    return layered({{},
                    plan.settings,
                    model.description().inference,
                    model.postprocessSettings(given.postprocess)},
                   found);
}

} // namespace nnpipe

#include "privacy/blur_check.h"

#include <algorithm>
#include <climits>
#include <utility>

#include <glib.h>

#include "base/text.h"
#include "core/picture_tensor.h"
#include "core/user_code.h"

namespace nnpipe {

namespace {

bool canGive(const DetectorClasses &detector, int id)
{
    return id != detector.background && (!detector.complete || id < std::ssize(detector.names));
}

using CodeFiles = std::span<const std::shared_ptr<const CodeFile>>;

/* For a message: a name that none of the detectors and files can give, or nothing. */
std::string findUnknown(ClassFilter filter, std::span<const Detector> detectors, CodeFiles code)
{
    std::erase_if(filter.names, [&](const std::string &name) {
        return std::ranges::any_of(code, [&](const auto &file) {
            return file->mayGive(name) || parseInteger(name, 0, INT_MAX);
        });
    });
    const auto labels = std::make_shared<Labels>();
    size_t most = 0;
    for (const auto &[classes, regions] : detectors) {
        most = std::max(most, classes.names.size());
        for (int id = 0; id < std::ssize(classes.names); id++) {
            if (canGive(classes, id) && !classes.names[id].empty())
                labels->names.push_back(classes.names[id]);
        }
    }
    for (const std::string &name : filter.names) {
        if (isSwitchWord(name) && std::ranges::count(labels->names, name) == 0)
            return fmt::format("'{}' is no class. Give a label, a class id, 'all' or 'none'.",
                               name);
        const std::optional<int> id = parseInteger(name, 0, INT_MAX);
        if (!id || std::ranges::count(labels->names, name) > 0 ||
            std::ranges::any_of(detectors,
                                [&](const auto &one) { return canGive(one.classes, *id); }))
            continue;
        return fmt::format(
            "'{}' selects nothing, since {}. Give one of the model's labels, a class "
            "id or 'all'.",
            name,
            static_cast<size_t>(*id) < most
                ? "that class is the background"
                : fmt::format("the class ids are from 0 to {}", most - 1));
    }
    std::string unknown = filter.unknownNameWarning({labels});
    if (!unknown.empty() && !code.empty())
        unknown += fmt::format(" If {} gives that label, write it out there, as in label=\"name\".",
                               code.back()->path.string());
    return unknown;
}

/* A detector with no labels may well find what `blur` names, and would leave it clear. */
void refuseNamelessDetector(const Setting<ClassFilter> &blur, std::span<const Detector> detectors)
{
    const auto isLabel = [](const std::string &name) { return !parseInteger(name, 0, INT_MAX); };
    for (size_t i = 0; i < detectors.size() && std::ranges::any_of(blur->names, isLabel); i++) {
        const DetectorClasses &classes = detectors[i].classes;
        bool isNameless = classes.complete && !classes.names.empty();
        for (int id = 0; id < std::ssize(classes.names); id++)
            isNameless &=
                !canGive(classes, id) || (classes.names[id].empty() && !blur->matches(id, ""));
        const auto hasRegions = [](const Detector &later) { return later.regions.has_value(); };
        if (isNameless && std::ranges::none_of(detectors.subspan(i + 1), hasRegions))
            throw Error(ErrorKind::Settings,
                        "{}: detector {} of {} has no labels, so what it finds "
                        "would stay clear. Set its labels.",
                        blur.origin(), i + 1, detectors.size());
    }
}

/* `background` would drop that class before anything can hide it. */
void refuseFalseBackground(const Setting<ClassFilter> &blur, std::span<const Detector> detectors)
{
    for (const auto &[classes, regions] : detectors) {
        if (!classes.backgroundMayBeObject || !classes.background)
            continue;
        const int id = *classes.background;
        const std::string name = id < std::ssize(classes.names) ? classes.names[id] : "";
        if (name.empty() || blur->matches(id, name) ||
            std::ranges::count(classes.placeholders, id) > 0)
            throw Error(ErrorKind::Settings,
                        "{}: 'background' drops class {}, but this kind of model has no background "
                        "class, so what it finds there would stay clear. Remove 'background', and "
                        "choose what is reported with 'classes'.",
                        blur.origin(), id);
    }
}

void refusePictureTensors(const Setting<ClassFilter> &blur, const Predictions &predictions)
{
    for (const RawOutput &output : predictions.tensors) {
        if (mayBePicture(output.tensor.info))
            throw Error(ErrorKind::Settings,
                        "{}: the raw output '{}' of {} may be a picture, which cannot be blurred. "
                        "Put that model after the nnpostproc that blurs.",
                        blur.origin(), output.tensor.info.name, output.model);
    }
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
        if (const std::shared_ptr<const Predictions> &children =
                (*predictions.detections)[i].children)
            refusePictureTensors(blur, *children);
    }
}

} // namespace

void validateBlur(const Setting<ClassFilter> &blur, std::span<const Detector> detectors,
                  CodeFiles allCode)
{
    std::vector<std::shared_ptr<const CodeFile>> code;
    std::ranges::copy_if(allCode, std::back_inserter(code), &CodeFile::givesClasses);
    if (detectors.empty() && code.empty())
        throw Error(ErrorKind::Settings,
                    "{}: this works on boxes, but no model here gives any. Add a detector.",
                    blur.origin());
    if (const std::string unknown = findUnknown(*blur, detectors, code); !unknown.empty())
        throw Error(ErrorKind::Settings, "{}: {}", blur.origin(), unknown);
    refuseFalseBackground(blur, detectors);
    if (code.empty())
        refuseNamelessDetector(blur, detectors);

    std::vector<const ClassFilter *> sought = {&*blur};
    for (size_t i = detectors.size(); i-- > 1;) {
        const auto &[classes, regions] = detectors[i];
        const Labels labels = {classes.names};
        if (!regions || std::ranges::none_of(sought, [&](const ClassFilter *filter) {
                return filter->canMatch(&labels);
            }))
            continue;
        if (const std::string unknown = findUnknown(*regions, detectors.first(i), code);
            !unknown.empty())
            throw Error(ErrorKind::Settings,
                        "{}: this needs a model that runs on 'regions', and there {}",
                        blur.origin(), unknown);
        sought.push_back(&*regions);
    }
}

const ClassFilter &BlurValidator::check(const Setting<ClassFilter> &blur,
                                        const FrameResults &results)
{
    if (given_ != *blur) {
        given_ = classes_ = *blur;
        unmatched_ = blur->names;
        soughtRegions_ = 0;
        checked_.reset();
        hidesSecondId_ = false;
    }
    refusePictureTensors(blur, results);
    if (results.external) {
        /* A model never sees a region whose label `regions` misspells, so that is covered whole. */
        for (; soughtRegions_ < results.coverages.size(); soughtRegions_++) {
            if (const auto &regions = results.coverages[soughtRegions_].coverage->scope->regions)
                std::ranges::copy(regions->names, std::back_inserter(unmatched_));
        }
        checkApplicationLabels(blur, results);
        return classes_;
    }

    checkFirstId(blur, results);

    std::vector<std::shared_ptr<const void>> known;
    for (const auto &[coverage, place] : results.coverages)
        known.insert(known.end(), {coverage->labels, coverage->classes});
    if (checked_ == known)
        return classes_;
    /* Before its first result, only a detector's stated labels are known. */
    std::vector<Detector> detectors;
    for (const auto &[coverage, place] : results.coverages)
        detectors.push_back({coverage->classes  ? *coverage->classes
                             : coverage->labels ? DetectorClasses{coverage->labels->names}
                                                : DetectorClasses(),
                             coverage->scope->regions});
    validateBlur(blur, detectors, results.code);
    checked_ = std::move(known);
    return classes_;
}

/*
 * A head that gives class ids does not show whether it counts from 0 or from 1. Until it has given
 * a 0, a setting that names 0 may mean its class 1.
 */
void BlurValidator::checkFirstId(const Setting<ClassFilter> &blur, const FrameResults &results)
{
    if (countsFromZero_ || !blur->matches(0, "") || blur->matches(1, ""))
        return;
    bool gaveOne = false;
    for (const auto &[coverage, place] : results.coverages) {
        if (!coverage->classes || coverage->classes->complete)
            continue;
        for (const DetectorCoverage::Target &target : coverage->targets) {
            for (size_t i = 0; target.record && i < target.record->objects.size(); i++) {
                countsFromZero_ |= target.record->objects[i].classId == 0;
                gaveOne |= target.record->objects[i].classId == 1;
            }
        }
    }
    if (countsFromZero_) {
        classes_ = *blur;
    } else if (gaveOne && !std::exchange(hidesSecondId_, true)) {
        classes_.names.emplace_back("1");
        warn_(fmt::format("{}: the model has given no class 0 so far and may count from 1, so "
                          "class 1 is blurred too. Set labels, or name the id that it gives.",
                          blur.origin()));
    }
}

/* An application's labels are not known ahead, so one that the setting nearly names is hidden too.
 */
void BlurValidator::checkApplicationLabels(const Setting<ClassFilter> &blur,
                                           const Predictions &predictions)
{
    /* Shorter words are often alike by chance. */
    constexpr size_t kShortest = 4;
    for (size_t i = 0; predictions.detections && i < predictions.detections->size(); i++) {
        const Detection &detection = (*predictions.detections)[i];
        const Category &category = detection.category;
        std::erase_if(unmatched_, [&](const std::string &name) {
            return ClassFilter{{name}}.matches(category.classId, category.label);
        });
        const std::optional<std::string> meant = nearestSpelling(category.label, unmatched_);
        if (meant && std::min(meant->size(), category.label.size()) >= kShortest &&
            g_ascii_tolower(meant->front()) == g_ascii_tolower(category.label.front()) &&
            !classes_.matches(category.classId, category.label)) {
            classes_.names.push_back(category.label);
            warn_(fmt::format("{}: nothing has had the label '{}' so far, so '{}' is blurred too. "
                              "Check the spelling.",
                              blur.origin(), *meant, category.label));
        }
        if (detection.children)
            checkApplicationLabels(blur, *detection.children);
    }
}

} // namespace nnpipe

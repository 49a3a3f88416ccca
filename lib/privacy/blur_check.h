#pragma once

#include <span>

#include "base/error.h"
#include "core/detector_coverage.h"
#include "core/labels.h"
#include "privacy/settings.h"

namespace nnpipe {

struct Detector {
    DetectorClasses classes;
    /* Set if it runs on earlier detections. */
    std::optional<ClassFilter> regions;
};

/*
 * Throws if `blur` names a class that none of the detectors, which are in order, can find, and that
 * none of the user's code can give.
 */
void validateBlur(const Setting<ClassFilter> &blur, std::span<const Detector> detectors,
                  std::span<const std::shared_ptr<const CodeFile>> code = {});

/* Checks `blur` against the results of one stream. */
class BlurValidator
{
public:
    explicit BlurValidator(MessageCallback warn) : warn_(std::move(warn)) {}

    /* Throws if the setting cannot do its job. Returns the classes to hide. */
    const ClassFilter &check(const Setting<ClassFilter> &blur, const FrameResults &results);

private:
    void checkFirstId(const Setting<ClassFilter> &blur, const FrameResults &results);
    void checkApplicationLabels(const Setting<ClassFilter> &blur, const Predictions &predictions);

    const MessageCallback warn_;
    /* The setting as it was last seen, and the same with the labels that it may have meant. */
    ClassFilter given_;
    ClassFilter classes_;
    /* Its names that no detection has had so far. */
    std::vector<std::string> unmatched_;
    /* For how many of the detectors those include the names in `regions`. */
    size_t soughtRegions_ = 0;
    /* Whether a head with no labels has given the id 0, and whether 1 is hidden until it does. */
    bool countsFromZero_ = false;
    bool hidesSecondId_ = false;
    /* The labels and classes against which it has been checked. */
    std::optional<std::vector<std::shared_ptr<const void>>> checked_;
};

} // namespace nnpipe

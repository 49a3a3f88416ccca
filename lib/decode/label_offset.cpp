#include "decode/label_offset.h"

#include <set>

#include "base/text.h"

namespace nnpipe {

namespace {

/* Models of ImageNet and Pascal VOC that have one class more have the background first. */
bool isSetWithoutItsBackground(const std::vector<std::string> &names)
{
    return (names.size() == 1000 && containsAny(names[0], {"tench", "n01440764"})) ||
           (names.size() == 20 && containsAny(names[0], {"aeroplane", "airplane"}));
}

} // namespace

bool namesNothing(const std::string &label)
{
    static const std::set<std::string> kNames = {
        "",           "background", "bg",   "none", "no object", "unlabeled",
        "unlabelled", "dummy",      "void", "null", "no-object", "none of the above"};
    return kNames.contains(join(words(toLower(label), " _"), " "));
}

std::optional<int> findLabelOffset(const Labels &labels, size_t classes, int background)
{
    const std::vector<std::string> &names = labels.names;
    const bool spareFirst = namesNothing(names.front()) && background != 0;
    const bool spareLast = namesNothing(names.back());
    if (names.size() == classes)
        return 0;
    if (names.size() == classes + 1 && (spareFirst || spareLast))
        return spareFirst ? 1 : 0;
    if (names.size() == classes + 2 && spareFirst && spareLast)
        return 1;

    if (names.size() + 1 != classes)
        return std::nullopt;
    if (background == static_cast<int>(names.size()))
        return 0;
    if (!namesNothing(names.front()) && (background == 0 || isSetWithoutItsBackground(names)))
        return -1;
    return std::nullopt;
}

const char *remedyForCount(size_t labels, size_t classes)
{
    if (labels + 1 == classes)
        return "If the model's class 0 is the background, set label-offset to -1; if its last is, "
               "to 0.";
    if (labels == classes + 1)
        return "If the first label is a background or a heading, set label-offset to 1; if the "
               "last is, to 0.";
    if (labels == 80 && (classes == 90 || classes == 91))
        return classes == 90 ? "For COCO's ids with their gaps, set labels to coco90."
                             : "For COCO's ids with their gaps, set labels to coco91.";
    return "Set labels to the list that the model was trained with.";
}

} // namespace nnpipe

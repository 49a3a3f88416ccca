#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "decode/decoder.h"
#include "preproc/settings.h"

namespace nnpipe {

/* Weights of evidence that outputs are a family's. They add up, and the highest total wins. */

/* A habit of exporters, or a shape that little else has. */
constexpr int kWeakEvidence = 1;
/* Values or shapes that suit this match better than its rivals. */
constexpr int kMediumEvidence = 2;
/* Values, names or a number of labels that would hardly be so by chance. */
constexpr int kStrongEvidence = 4;
/*
 * Near-certain evidence: metadata that names the family or task, or shapes and values that only
 * this family has.
 */
constexpr int kDecisiveEvidence = 8;
/* The reading serves if the user names the family, but is never guessed. */
constexpr int kOnlyIfNamed = -100;

/* `weight` if the condition holds, and otherwise 0. */
constexpr int when(bool condition, int weight)
{
    return condition ? weight : 0;
}

/* How a family's models are usually fed. */
struct PreprocessDefaults {
    struct Normalisation {
        PerChannel mean;
        PerChannel std;
    };

    /* Absent where there is no convention. */
    std::optional<Normalisation> normalisation;
    ColorOrder color = ColorOrder::Rgb;
    Resize resize = Resize::Stretch;
    Align align = Align::Center;
    int pad = 0;
    /* The side of the square input, for a model that leaves it open. 0 if there is none. */
    int side = 0;
    /* For a model that wants its region as a square with a margin. */
    std::optional<float> squareMargin;
    /* For Resize::Crop: what the picture is scaled to cover before the input is cut from it. */
    std::optional<Size> resizeTo;
    std::optional<Interpolation> interpolation;

    PreprocessSettings asSettings(const std::string &origin) const;
};

constexpr PreprocessDefaults::Normalisation kBytePixels = {{0, 0, 0}, {1, 1, 1}};
constexpr PreprocessDefaults::Normalisation kUnitPixels = {{0, 0, 0}, {255, 255, 255}};
constexpr PreprocessDefaults::Normalisation kSignedPixels = {{127.5F, 127.5F, 127.5F},
                                                             {127.5F, 127.5F, 127.5F}};
constexpr PreprocessDefaults::Normalisation kImageNetRgb = {{123.675F, 116.28F, 103.53F},
                                                            {58.395F, 57.12F, 57.375F}};
constexpr PreprocessDefaults::Normalisation kImageNetBgr = {{103.53F, 116.28F, 123.675F},
                                                            {57.375F, 57.12F, 58.395F}};

constexpr PreprocessDefaults::Normalisation kClipRgb = {{122.77094F, 116.74601F, 104.09373F},
                                                        {68.50053F, 66.63216F, 70.32316F}};
/* In the order of the choices of `normalize`. */
inline constexpr std::array kNamedNormalisations = {kBytePixels, kUnitPixels, kSignedPixels,
                                                    kImageNetRgb, kClipRgb};

constexpr PreprocessDefaults kUltralytics = {
    kUnitPixels, ColorOrder::Rgb, Resize::Letterbox, Align::Center, 114, 640};

/* The result of matching one family against a model's outputs. */
struct FamilyMatch {
    using Factory = std::function<std::unique_ptr<Decoder>(const Family &, DecodeContext)>;

    int score = 0;
    PreprocessDefaults preprocessing;
    Factory create;
    /* What it chose, for the user to see. */
    DecodeSettings settings;
    /* The number of classes, if the outputs show it. */
    size_t classes = 0;
    /* Why the values speak against it, with the setting to look at. */
    std::string contradiction;
    /* What it needs from the user before it can be used. */
    std::string missingSetting;
    /* Filled in by recognition. */
    const Family *family = nullptr;
};

template <typename ConcreteDecoder>
std::unique_ptr<Decoder> create(const Family &family, DecodeContext context)
{
    return std::make_unique<ConcreteDecoder>(family, std::move(context));
}

/* A kind of model: how to tell it from its outputs, how it is usually fed, and how to decode it. */
struct Family {
    const char *name;
    Task task;
    float threshold;
    /* The outputs that it needs, for errors. */
    const char *wants;
    /* Nothing if the shapes do not fit. The outputs are those of any one picture. */
    std::function<std::optional<FamilyMatch>(const DecodeContext &, const Tensors &)> read;
    /* Other names that `decoder` takes for it. */
    std::vector<std::string> aliases;
    /* Whether one decoder serves inputs of all sizes, so that each crop may have its own. */
    bool takesAnySize = false;
};

/* Each is defined in the file of its name. */
std::vector<Family> yoloFamilies();
std::vector<Family> rowFamilies();
std::vector<Family> anchorFamilies();
std::vector<Family> priorFamilies();
std::vector<Family> faceFamilies();
std::vector<Family> vectorFamilies();
std::vector<Family> landmarkFamilies();
Family segmentationFamily();
Family depthFamily();
Family fomoFamily();
Family ctcFamily();
Family dbFamily();
/* For a decoder that is a file of the user's. */
const Family &userFamily(Task task);

} // namespace nnpipe

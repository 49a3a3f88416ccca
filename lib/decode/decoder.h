#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "core/model_hints.h"
#include "core/results.h"
#include "core/tensor.h"
#include "core/tensor_spec.h"
#include "decode/settings.h"

namespace nnpipe {

class UserDecoder;

/* What a decoder knows of its model. */
struct DecodeContext {
    std::string modelName;
    Path modelFile;
    Size input;
    Layout inputLayout = Layout::Nchw;
    DecodeSettings settings;
    ModelHints hints;
    /*
     * Whether the model behaves as if it wanted pixels up to 255 and not up to 1, if that shows.
     * It runs the model, so it is a last resort. It may be empty.
     */
    std::function<std::optional<bool>()> wantsBytePixels;
    MessageCallback warn;
    MessageCallback inform;
    /* Starts the code that `decoder` names. */
    std::function<std::shared_ptr<UserDecoder>()> openUserDecoder;

    size_t labelCount() const { return settings.labels ? (*settings.labels)->names.size() : 0; }
};

struct DetectorClasses;
struct Family;

/* Turns one model's outputs into results. One thread may use it at a time. */
class Decoder
{
public:
    Decoder(const Family &family, DecodeContext context);
    virtual ~Decoder() = default;

    /*
     * Adds to the results of earlier models. The outputs' shapes may change between calls. `least`
     * replaces the threshold.
     */
    void decode(const Tensors &outputs, const InputMapping &mapping, Predictions &results,
                std::optional<float> least = {});

    /* If set, `excluded` also gets what the settings for objectness and suppression leave out. */
    void setExhaustive(bool exhaustive) { exhaustive_ = exhaustive; }

    /* Warns of outputs that cannot be right. Only the first such warning is passed on. */
    void warnImplausible(const std::string &what);

    const Family &family() const { return family_; }
    /* The name of a class, or nothing. It holds once a frame has been decoded. */
    std::string labelOf(int classId) const;
    /* All of its classes. They are known at the latest after the first frame. */
    DetectorClasses classes() const;

protected:
    virtual void decodeFrame(const Tensors &outputs, const InputMapping &mapping,
                             Predictions &results) = 0;

    const DecodeContext &context() const { return context_; }
    const DecodeSettings &settings() const { return context_.settings; }
    float threshold() const;
    bool isExhaustive() const { return exhaustive_; }

    /* Checks that read whole tensors run on the first frames, and then now and again. */
    bool isSpotCheck() const;

    [[noreturn]] void refuseOutputs(const Tensors &outputs) const;

    /* Lines the labels up with the classes, or throws. `background` is a class id, if known. */
    void matchLabels(size_t classes, int background = kNoBackground);
    /* For a model whose number of classes is not known. */
    void setBackground(int classId) { background_ = classId; }
    /* Its head tells objects from the background by other means than a class. */
    void doubtBackground() { doubtsBackground_ = true; }
    Category categoryOf(int classId);
    /* Whether the setting `classes` lets it through. The labels must have been matched. */
    bool isWanted(int classId);

    /* Puts them in order, and each into the list that `classes` and `max-detections` give it. */
    void addDetections(std::vector<Detection> found, Predictions &results);
    /* Adds a mask, and the share of each of its classes. It sets where the mask lies. */
    void addClassMap(ClassMap map, const InputMapping &mapping, Predictions &results);

    /* The links between this many keypoints, or null. */
    std::shared_ptr<const Skeleton> skeletonFor(size_t keypoints);

private:
    void hideUnwanted(ClassMap &map, size_t classes);

    const Family &family_;
    DecodeContext context_;
    uint64_t frames_ = 0;
    bool warned_ = false;
    bool exhaustive_ = false;
    std::optional<float> least_;
    /* What isWanted() has worked out. */
    std::map<int, bool> wanted_;
    /* What the outputs show, if they do. */
    size_t classes_ = 0;
    int background_ = kNoBackground;
    bool doubtsBackground_ = false;
    /* Added to an id to find its label. */
    int labelOffset_ = 0;
    std::shared_ptr<const Skeleton> skeleton_;
    /* The coverage of a mask's cells, and the geometry that it is for. */
    std::vector<double> coverage_;
    InputMapping covered_;
};

float sigmoid(float logit);

/* The list of a kind of result, which exists from the first time that a model of that kind ran. */
template <typename T>
std::vector<T> &listOf(std::optional<std::vector<T>> &list)
{
    return list ? *list : list.emplace();
}

/* Puts the results of several models in one order, best first. */
template <typename T>
void sortByScore(std::vector<T> &list)
{
    std::stable_sort(list.begin(), list.end(),
                     [](const T &a, const T &b) { return a.score > b.score; });
}

} // namespace nnpipe

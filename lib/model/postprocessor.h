#pragma once

#include <memory>

#include "decode/families/family.h"
#include "model/inference.h"

namespace nnpipe {

/* Decodes the inferences of one stream, following changes of model and of settings. */
class Postprocessor
{
public:
    /* `own` overrides what each model's description says. */
    Postprocessor(const PostprocessSettings &own, MessageCallback warn, MessageCallback inform);

    /* It applies at the next use(), which keeps the decoder unless that reads what has changed. */
    void configure(const PostprocessSettings &own);
    /* For a decoder of the user's. It comes before the first use(). */
    void setCodeContext(std::shared_ptr<const CodeContext> context)
    {
        codeContext_ = std::move(context);
    }
    /* For `blur`: see Decoder::setExhaustive(). */
    void setExhaustive(bool exhaustive) { exhaustive_ = exhaustive; }
    /* They lower its `blur-threshold` if it can find one of their classes. True if they are new. */
    bool setBlurDemands(const std::vector<BlurDemand> &demands);
    /* Gets ready for a model, or throws if it cannot be decoded. decode() does this too. */
    void use(const std::shared_ptr<const Model> &model, const InputShape &shape);

    /* Adds what was found, in the frame's pixels. `least` replaces the threshold. */
    void decode(const Inference &inference, Predictions &predictions,
                std::optional<float> least = {});
    /* Decodes a blank picture's outputs, which shows most of what a frame's would. */
    void dryRun(const std::shared_ptr<const Model> &model, const InputShape &shape);

    /* The own settings, over those of the model that is in use. */
    const PostprocessSettings &settings() const { return settings_; }
    const std::shared_ptr<const Model> &model() const { return model_; }
    bool isUsing(const std::shared_ptr<const Model> &model) const
    {
        return ready_ && model == model_;
    }

    /* These need a model in use. */
    const std::shared_ptr<const FamilyMatch> &match() const { return match_; }
    const Family &family() const { return decoder_->family(); }
    float threshold() const { return settings_.threshold.valueOr(family().threshold); }
    /* Those that `limits` may set for single classes. */
    float thresholdFor(const Category &category) const;
    float lowestThreshold() const;
    /* The threshold without the own settings. */
    float modelThreshold() const { return modelThreshold_.valueOr(family().threshold); }
    /* Null unless the decoder is the user's. */
    const std::shared_ptr<const CodeFile> &codeFile() const { return codeFile_; }
    /* Null until something has been decoded. */
    const std::shared_ptr<const DetectorClasses> &classes() const { return classes_; }

private:
    void replaceDecoder(const InputShape &shape);
    void keepUserDecoder();

    PostprocessSettings own_;
    PostprocessSettings settings_;
    Setting<float> modelThreshold_;
    /* From the last description that had one. A change of model must not turn it off. */
    Setting<ClassFilter> describedBlur_;
    std::vector<BlurDemand> blurDemands_;
    bool exhaustive_ = false;
    MessageCallback warn_;
    MessageCallback inform_;
    std::shared_ptr<const Model> model_;
    Size inputSize_;
    /* Whether settings_ and the decoder are up to date with own_ and model_. */
    bool ready_ = false;
    std::shared_ptr<const FamilyMatch> match_;
    DecodeSettings decoderSettings_;
    /* The user's code goes on running when only the decoder's settings change. */
    std::shared_ptr<const CodeContext> codeContext_;
    std::shared_ptr<const CodeFile> codeFile_;
    std::shared_ptr<UserDecoder> userDecoder_;
    std::unique_ptr<Decoder> decoder_;
    std::shared_ptr<const DetectorClasses> classes_;
};

} // namespace nnpipe

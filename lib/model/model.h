#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "config/importers/embedded_metadata.h"
#include "config/model_source.h"
#include "decode/decoder.h"
#include "model/ports.h"
#include "runtime/selection.h"

namespace nnpipe {

struct CodeContext;
struct FamilyMatch;

/* Throws if a file with its weights is missing. */
ModelFacts factsOf(const Path &file, const std::optional<Graph> &graph);

/*
 * A loaded model with its description. It does not change, and is thread-safe. Every tensor holds
 * the model that it was made for, so frames in flight do not depend on an element's state.
 */
class Model
{
public:
    /* Says whether a source that has been resolved is loaded already. */
    using IsLoaded = std::function<bool(const ModelSource &)>;

    /* `given` names the model, and its inference settings override those of the description. */
    static std::shared_ptr<const Model> load(const Description &given,
                                             const Installation &installation);
    /*
     * The source as it will be loaded: with the settings over its own, and in its accelerated form
     * if that is to be used.
     */
    static ModelSource resolve(const ModelSource &source, const InferenceSettings &settings,
                               const Installation &installation, const IsLoaded &isLoaded = {});
    /* Takes a source that has been resolved. */
    static std::shared_ptr<const Model> open(const ModelSource &source,
                                             const Installation &installation,
                                             const std::stop_token &stop = {});

    /* Shares the session of `loaded`. The source has the same files and session settings. */
    Model(ModelSource source, const Model &loaded);
    Model(ModelSource source, const std::optional<Graph> &graph, Selection selection,
          const std::stop_token &stop);

    const std::string &name() const { return source_.name; }
    const Path &file() const { return source_.file; }
    const Description &description() const { return source_.description; }
    /* Where the description is, or would be. It may be empty. */
    const Path &descriptionFile() const { return source_.descriptionFile; }
    const Embedded &embedded() const { return loaded_->embedded; }
    /* Of what its description or metadata said but could not be used, and of its backend. */
    const std::vector<std::string> &warnings() const { return source_.warnings; }
    Session &session() const { return *loaded_->session; }
    /* Whether it runs on the CPU because the delegate failed. */
    bool fellBack() const { return loaded_->fellBack; }
    /* Says which backend runs it, and how. */
    std::string describeRuntime() const;
    const Ports &ports() const { return loaded_->ports; }
    /* The picture's input. */
    const TensorInfo &input() const { return ports().inputs[ports().picture]; }

    /* How many runs it takes at the same time. */
    size_t concurrency() const;
    /*
     * From now on, a runtime that suppresses boxes by itself keeps those that a decoder with these
     * settings needs. Several streams may share it, so it only ever keeps more.
     */
    void keepDetectionsFor(const PostprocessSettings &settings, float usualThreshold) const;

    /* The given settings, over the description's, over those in the model's metadata. */
    PostprocessSettings postprocessSettings(const PostprocessSettings &given) const;

    /* Throws if the input cannot be a picture in the layout that is asked for. */
    InputShape inputShape(const Setting<Layout> &layout) const;

    /* An input tensor with undefined content. The shape has no open side. */
    Tensor allocateInput(const InputShape &shape) const;

    /* The outputs as the runtime gives them, with their quantisation. */
    Tensors runRaw(const Tensor &picture, const InputShape &shape,
                   const std::stop_token &stop = {}) const;
    /* The same for each picture of a batch. More than one needs takesBatches(). */
    std::vector<Tensors> runRaw(std::span<const Tensor> pictures, const InputShape &shape,
                                const std::stop_token &stop) const;
    /* Makes those ready for a decoder. */
    Tensors prepare(Tensors raw) const;

    /*
     * The prepared outputs for a blank picture or a test pattern, which show their real shapes. The
     * first call for a shape runs the model, and so warms it up.
     */
    Tensors trialOutputs(const InputShape &shape, const std::stop_token &stop = {}) const;
    /* How long that run took. */
    std::chrono::nanoseconds warmUpTime(const InputShape &shape) const;

    /*
     * Whether it responds as if it wanted pixels up to 255 and not up to 1. It gives nothing for an
     * integer input, or if the model does not respond at all. The first call runs the model.
     */
    std::optional<bool> wantsBytePixels(const InputShape &shape) const;

    /* The most pictures for one run. It falls to 1 if takesBatches() finds that it must. */
    size_t batchLimit(const InputShape &shape) const;
    /* Many models have an open batch in name only, so the first call for a shape tries one. */
    bool takesBatches(const InputShape &shape, const std::stop_token &stop) const;

    /*
     * The one family that fits best, or null if there is none or a tie. The answer is kept for this
     * shape and the settings that recognition reads, so the input plan and every decoder have the
     * same match. The first call for a shape runs the model, and `stop` ends that with a
     * LostInference.
     */
    std::shared_ptr<const FamilyMatch> family(const InputShape &shape,
                                              const DecodeSettings &settings,
                                              const std::stop_token &stop = {}) const;
    /* The context holds on to this model, which must outlive it. */
    DecodeContext decodeContext(const InputShape &shape, DecodeSettings settings) const;
    /* Starts the code that `decoder` names. With no context, any failure of it is an Error. */
    std::shared_ptr<UserDecoder> openUserDecoder(const DecodeSettings &settings,
                                                 std::shared_ptr<const CodeContext> context) const;

private:
    struct Recognised {
        DecodeSettings settings;
        std::shared_ptr<const FamilyMatch> match;
    };

    /* What is kept for each shape of input. */
    struct Shaped {
        /* By the size of the batch. */
        std::map<size_t, Tensors> extras;
        Tensors trialOutputs;
        std::chrono::nanoseconds warmUpTime = {};
        std::optional<bool> takesBatches;
        std::optional<std::optional<bool>> wantsBytePixels;
        /* Oldest first. */
        std::list<Recognised> families;
    };

    /* What the descriptions of one model share. */
    struct Loaded {
        std::unique_ptr<Session> session;
        Installation installation;
        std::vector<std::string> missingBackends;
        bool fellBack = false;
        bool recompilesForBatch = false;
        /* Of the backend and the metadata. */
        std::vector<std::string> warnings;
        Embedded embedded;
        Ports ports;
        std::vector<ExtraInput> extras;
        MemoryPool pool;
        /* Guards the members below it. It is never held while the model runs. */
        std::mutex mutex;
        Thresholds thresholds;
        std::map<Shape, Shaped> shaped;
    };

    Shaped &shaped(const InputShape &shape) const;
    Tensors extrasFor(const InputShape &shape, size_t batch) const;
    Tensors runStacked(const Tensor &pictures, const InputShape &shape, size_t batch,
                       const std::stop_token &stop) const;
    Tensor inputOf(const std::vector<float> &picture, const InputShape &shape) const;
    Tensors run(const std::vector<float> &picture, const InputShape &shape) const;
    bool batchAgrees(const InputShape &shape, const std::stop_token &stop) const;

    ModelSource source_;
    std::shared_ptr<Loaded> loaded_;
};

} // namespace nnpipe

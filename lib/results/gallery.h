#pragma once

#include "results/configured_model.h"

namespace nnpipe {

/* The embeddings of example pictures, by name. It does not change, and is thread-safe. */
class Gallery
{
public:
    /* A subfolder, with its pictures. */
    struct Entry {
        std::string name;
        std::vector<Path> files;
    };

    /* In the order of their names. Throws if the folder is no gallery. */
    static std::vector<Entry> list(const Setting<std::string> &folder);
    /* It changes when a picture does. */
    static std::string fingerprintOf(const std::vector<Entry> &entries);

    /*
     * Runs the model on each picture, unless another stream has done so. `detector` is the model
     * whose detections it runs on, or null.
     */
    static std::shared_ptr<const Gallery> open(const Setting<std::string> &folder,
                                               const ConfiguredModel &embedder,
                                               const ConfiguredModel *detector);

    /* The name with the most similar example, if that reaches the threshold. */
    std::optional<Classification> match(const Embedding &embedding,
                                        const Setting<float> &threshold) const;
    bool empty() const { return names_.empty(); }

private:
    struct Example {
        int classId = 0;
        std::vector<float> vector;
    };

    void settleThreshold();

    std::vector<std::string> names_;
    std::vector<Example> examples_;
    float usualThreshold_ = 0;
};

} // namespace nnpipe

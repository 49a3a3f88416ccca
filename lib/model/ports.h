#pragma once

#include <optional>
#include <vector>

#include "config/description.h"
#include "core/model_hints.h"
#include "graph/graph.h"
#include "runtime/session.h"

namespace nnpipe {

/* What the shape of a model's input says about the picture. A side of 0 is open. */
struct InputShape {
    Layout layout = Layout::Nchw;
    Size size;
    /* 0 if open. */
    int channels = 0;

    /* The input as a picture in this layout, if it can be one. */
    static std::optional<InputShape> of(const Shape &shape, Layout layout);

    /* With a batch of 1 if the rank is 4. */
    Shape tensorShape(size_t rank) const;

    bool operator==(const InputShape &) const = default;
};

/* A model's inputs and outputs, with what the runtime, the file and the description each know. */
struct Ports {
    std::vector<TensorInfo> inputs;
    std::vector<TensorInfo> outputs;
    /* Which input is the picture. */
    size_t picture = 0;
    /* The size that the runtime chose for a picture that the file leaves open, if that is one. */
    Size placeholder;

    /* How many pictures a run takes, or nothing if that is open. */
    std::optional<size_t> batch() const;

    /* Throws if the description contradicts the model, or no input can be the picture. */
    static Ports settle(const Path &file, const SessionInfo &session,
                        const std::optional<Graph> &graph, const InferenceSettings &settings);
};

} // namespace nnpipe

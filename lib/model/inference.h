#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "model/model.h"

namespace nnpipe {

/*
 * One run of a model on one picture. It is complete in itself, so it can be run and decoded
 * whatever has happened since to its frame, its stream or the element that loaded its model.
 */
struct Inference {
    std::shared_ptr<const Model> model;
    InputShape shape;
    Geometry geometry;
    /* The timestamp of the frame that it was made from. */
    std::optional<std::chrono::nanoseconds> time;
    /* The index of the earlier detection that it was cropped from. Absent for a whole frame. */
    std::optional<size_t> parent;
    /* How many times the stream had been flushed. */
    uint64_t epoch = 0;

    /* It has the first until it has run, and the second after that. */
    Tensor input;
    Tensors outputs;
    /* It has run, but has no outputs since the worker failed. */
    bool failed = false;

    bool hasRun() const { return !input.storage; }

    /* Runs the model. The result does not keep the input's memory from its pool. */
    Inference run(const RunControl &control = {}) const
    {
        Inference done = *this;
        done.outputs = model->prepare(model->runRaw(input, shape, control));
        done.input = {};
        return done;
    }

    Inference asFailed() const
    {
        Inference done = *this;
        done.input = {};
        done.failed = true;
        return done;
    }
};

} // namespace nnpipe

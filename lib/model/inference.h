#pragma once

#include <memory>

#include "model/model.h"

namespace nnpipe {

/*
 * One run of a model on one picture. It is complete in itself, so it can be run and decoded
 * whatever has happened since to its frame, its stream or the element that loaded its model.
 */
struct Inference {
    std::shared_ptr<const Model> model;
    InputShape shape;
    InputMapping mapping;

    /* It has the first until it has run, and the second after that. */
    Tensor input;
    Tensors outputs;
    /* Set if the input has a size of its own. The decoder is still the one for `shape`. */
    std::optional<Size> ownSize;

    InputShape shapeOfInput() const
    {
        InputShape own = shape;
        own.size = ownSize.value_or(shape.size);
        return own;
    }

    /* Runs the model. The result does not keep the input's memory from its pool. */
    Inference run() const
    {
        return {model,  shape, mapping, {}, model->prepare(model->runRaw(input, shapeOfInput())),
                ownSize};
    }
};

} // namespace nnpipe

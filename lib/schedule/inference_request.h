#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "core/frame_stamp.h"
#include "model/inference.h"

namespace nnpipe {

struct InputPlan;
struct SearchScope;

enum class CropMode { Whole, Tiles, Regions };

/* One picture for the model: the frame, or a part of it. */
struct Crop {
    Inference inference;
    /* For a region: the object id and box of the detection that it was cut around. */
    uint64_t parent = 0;
    Box parentBox;
    /* While someone holds this, the region's result is on its way or remembered. */
    std::shared_ptr<const void> pendingToken;
    /* The share of that detection which no other covers, if tracking by appearance needs it. */
    float visibility = 1;
};

/* What the model is to do, or has done, for one frame. It depends on no element and no buffer. */
struct InferenceRequest {
    /* A still frame is like the last that was inferred, and takes its results as they are. */
    enum class State { Skipped, Still, Prepared, Done, Failed };

    std::shared_ptr<const Model> model;
    InputShape shape;
    FrameStamp stamp;
    CropMode cropMode = CropMode::Whole;
    State state = State::Skipped;
    /* Empty if it was skipped or failed, and if no region was due. */
    std::vector<Crop> crops;
    /* For regions: the detections that should have a result. */
    std::vector<uint64_t> subjects;
    /* How long a result may be used again, for a region's track or for a still picture. */
    StreamTime reuse = {};
    /* Which parts of a frame the model is meant to examine. */
    std::shared_ptr<const SearchScope> scope;
    /* Set if the model was given this frame, and other frames may carry the result. */
    std::shared_ptr<const void> frameToken;
    /* How its inputs were made. */
    std::shared_ptr<const InputPlan> plan;

    InferenceRequest without(State why) const
    {
        return {model, shape, stamp, cropMode, why, {}, subjects, reuse, scope, frameToken, plan};
    }
};

/* What rides on a frame from nnpreproc through nninfer to nnpostproc. */
struct InferenceMetaData {
    InferenceRequest own;
    /* Which of nninfer's models it was made for. */
    uint64_t generation = 0;
    /* Whether the frame is to wait for its own result. */
    bool waits = true;
    /* The usual time from one frame to the next. */
    StreamTime period = {};
    /* What `gray-range` says, so that the video shows what the model saw. Empty if unset. */
    std::vector<int> grayRange;
    /* What `max-rate` leaves between two inferences, or 0, and whether it has skipped this frame.
     */
    StreamTime interval = {};
    bool overRate = false;

    /* nninfer sets these. */
    bool passedModel = false;
    bool live = false;
    /* Requests of earlier frames that have ended since the last frame left, oldest first. */
    std::vector<InferenceRequest> late;

    /* Whether some frames of the stream carry the results of earlier ones. */
    bool skipsFrames() const { return live || interval > StreamTime(); }
};

} // namespace nnpipe

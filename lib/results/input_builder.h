#pragma once

#include <optional>

#include "model/input_plan.h"
#include "preproc/frame_source.h"
#include "preproc/motion_gate.h"
#include "preproc/preprocessor.h"
#include "preproc/warp.h"
#include "preproc/wide_samples.h"
#include "results/region_picker.h"

namespace nnpipe {

/* Turns one stream's frames into one model's requests. One thread may use it at a time. */
class InputBuilder
{
public:
    struct Cut : RegionPicker::Region {
        /* Set if it is turned upright, in place of cutting out its rectangle. */
        std::optional<Warp> warp;
    };

    /* What a frame would give the model. */
    struct CropPlan {
        /* It is skipped until it has been filled. */
        InferenceRequest request;
        std::vector<Cut> cuts;
    };

    InputBuilder(std::shared_ptr<const Model> model, const InputPlan &plan,
                 const MessageCallback &warn);

    bool needsEarlierResults() const { return picker_.has_value(); }
    /* Whether the nnpostproc of this stage tracks. */
    void setTracked(bool tracked);
    /* The frame size that the pixels of `area` refer to. Until it is set, it is each frame's. */
    void setAreaDrawnOn(Size size) { areaDrawnOn_ = size; }

    /* This reads no pixel. `visible` is the part of the frame that is meant to be seen. */
    CropPlan plan(const FrameStamp &stamp, const Rect &visible, const FrameResults &earlier);
    const std::vector<int> &statedGrayRange() const { return *plan_->settings.grayRange; }
    const PreprocessSettings &settings() const { return plan_->settings; }

    /* For both, `frame` is where the frame lies in the image. A still frame needs no filling. */
    bool markIfStill(CropPlan &cropPlan, FrameSource &source, const Rect &frame);
    void fill(CropPlan &cropPlan, FrameSource &source, const Rect &frame);

private:
    /* Gives the part of the frame that `area` leaves, and notes it in the scope. */
    Rect placeArea(Size frame);
    InputSpec allocateInput(Inference &inference, Size part, const DisplayGeometry &display) const;
    Preprocessor &preprocessorFor(const InputSpec &spec);

    const std::shared_ptr<const Model> model_;
    const std::shared_ptr<const InputPlan> plan_;
    std::optional<Size> areaDrawnOn_;
    std::shared_ptr<const SearchScope> scope_;
    InputShape shape_;
    Preprocessor preprocessor_;
    /* Of the inputs that the preprocessor makes. */
    Size preparedSize_;
    std::optional<MotionGate> gate_;
    /* The frame that the gate compares with, and the part of the present one that it looks at. */
    FrameStamp inferred_;
    Rect area_;
    DisplayGeometry display_;
    GrayRange grayRange_;
    std::optional<RegionPicker> picker_;
};

} // namespace nnpipe

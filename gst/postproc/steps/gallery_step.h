#pragma once

#include "gst/postproc/step.h"
#include "results/gallery.h"

namespace nnpipe {

/* Adds the name from the gallery beside each embedding of this stage's model. */
class GalleryStep final : public Step
{
public:
    explicit GalleryStep(StepContext &context);

    void process(StepFrame &frame) override;
    void configure(const PostprocessSettings &) override { matches_.clear(); }

private:
    using Matches = std::map<uint64_t, std::optional<Classification>>;

    void open(const std::shared_ptr<const ConfiguredModel> &model, const FrameResults &results);
    void name(Predictions &predictions, const Matches &earlier);

    /* The model that the gallery was made with. */
    std::shared_ptr<const ConfiguredModel> model_;
    std::shared_ptr<const Gallery> gallery_;
    /* For the vectors of the last frame, by their serial numbers. */
    Matches matches_;
};

} // namespace nnpipe

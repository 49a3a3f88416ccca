#include "gst/postproc/steps/gallery_step.h"

#include <utility>

namespace nnpipe {

GalleryStep::GalleryStep(StepContext &context) : Step(context)
{
    if (!settings().gallery->empty())
        Gallery::list(settings().gallery);
}

void GalleryStep::process(StepFrame &frame)
{
    if (settings().gallery->empty())
        return;
    const auto feed =
        std::ranges::find(frame.feeds, PredictionFeed::Id::Model, &PredictionFeed::id);
    if (feed == frame.feeds.end())
        throw Error(ErrorKind::Settings,
                    "{}: the examples need a model. Set this on the nnpostproc that directly "
                    "follows the embedding model.",
                    settings().gallery.origin());
    if (feed->model && feed->model != model_)
        open(feed->model, frame.results);
    if (gallery_)
        name(frame.results, std::exchange(matches_, {}));
}

void GalleryStep::open(const std::shared_ptr<const ConfiguredModel> &model,
                       const FrameResults &results)
{
    const Clock::time_point before = Clock::now();
    const Family &family = *model->plan->match->family;
    if (family.task != Task::Embedding)
        throw Error(ErrorKind::Settings,
                    "{}: this needs embeddings, and {} is read as {}. Set task=embedding if it "
                    "gives them.",
                    settings().gallery.origin(), model->model->file().string(), family.name);

    std::shared_ptr<const ConfiguredModel> detector;
    const Setting<ClassFilter> &regions = model->plan->settings.regions;
    for (const PlacedCoverage &examined : results.coverages) {
        if (regions && regions->canMatch(examined.coverage->labels.get()))
            detector = examined.coverage->detector.lock();
    }
    gallery_.reset();
    gallery_ = Gallery::open(settings().gallery, *model, detector.get());
    if (gallery_->empty())
        context().warn(fmt::format("{}: nobody gets a name, since {} has no subfolder. Add one "
                                   "with pictures for each name.",
                                   settings().gallery.origin(), *settings().gallery));
    model_ = model;
    matches_.clear();
    context().setupTime += Clock::now() - before;
}

void GalleryStep::name(Predictions &predictions, const Matches &earlier)
{
    for (const Embedding &embedding : predictions.embeddings) {
        if (embedding.model != model_->model->name())
            continue;
        const auto known = embedding.serial ? earlier.find(embedding.serial) : earlier.end();
        const std::optional<Classification> &match = matches_[embedding.serial] =
            known != earlier.end() ? known->second
                                   : gallery_->match(embedding, settings().threshold);
        std::vector<Classification> &list = listOf(predictions.classifications);
        if (match)
            list.push_back(*match);
        sortByScore(list);
    }
    forEachDetection(predictions, [&](Detection &detection) {
        if (!detection.children)
            return;
        Predictions nested = *detection.children;
        name(nested, earlier);
        detection.children = std::make_shared<const Predictions>(std::move(nested));
    });
}

} // namespace nnpipe

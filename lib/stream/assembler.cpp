#include "stream/assembler.h"

#include <utility>

#include "stream/inspection.h"
#include "stream/kept_tensors.h"

namespace nnpipe {

Assembler::Assembler(const PostprocessSettings &own, Notify warn, Notify inform)
    : postprocessor_(own, std::move(warn), std::move(inform))
{
}

void Assembler::configure(const PostprocessSettings &own)
{
    postprocessor_.configure(own);
    reconfigured_ = true;
}

/* Getting ready for a new input size runs the model, whose server may be away just then. */
void Assembler::add(const FrameWork &work, Results &results)
{
    try {
        assemble(work, results);
    } catch (const LostInference &lost) {
        if (lost.cause() != BackendError::Cause::Unavailable)
            throw;
        failing_ = true;
        scene_.blank();
        cascade_ = {};
        addExamination(work, nullptr, results);
        results.status = Status::Failed;
        results.labelSets.push_back(*settings().labels);
    }
}

void Assembler::assemble(const FrameWork &work, Results &results)
{
    const Pass &own = work.own;
    follow(own.stamp);
    /* A frame with nothing to decode should not wait for that. */
    if (own.state == Pass::State::Done || !postprocessor_.isUsing(own.model))
        postprocessor_.use(own.model, own.shape);
    const Scene::Rules rules = {settings().track.valueOr(later_.tracks || settings().counts()),
                                work.live, static_cast<unsigned>(results.labelSets.size()),
                                later_.blurs || settings().blurs(),
                                later_.counts || settings().counts()};
    postprocessor_.setExhaustive(rules.blurs);
    if (std::exchange(reconfigured_, false)) {
        scene_.retake(postprocessor_, rules);
        cascade_.retake(postprocessor_, rules);
    }

    for (const Pass &late : work.late) {
        if (late.model == own.model && own.stamp.continues(late.stamp))
            take(late, rules);
    }
    take(own, rules);

    if (own.coverage == Coverage::Regions)
        addCascade(work, results);
    else
        addScene(work, results);
    if (*settings().keepTensors && postprocessor_.family().task != Task::Raw)
        keepTensors(work, {}, results);
    if (failing_)
        results.status = Status::Failed;
    results.labelSets.push_back(*settings().labels);
    results.tracked |= own.coverage != Coverage::Regions && (rules.tracks || rules.live);
    if (rules.tracks && own.coverage != Coverage::Regions &&
        givesDetections(postprocessor_.family().task))
        results.trackMemory = std::max(
            results.trackMemory.value_or(std::chrono::milliseconds()),
            std::chrono::milliseconds(settings().trackMemory.valueOr(kDefaultTrackMemory)));
    if (results.detections)
        trails_.extend(*results.detections, now_.time,
                       std::chrono::milliseconds(*settings().trail));
}

void Assembler::follow(const FrameStamp &stamp)
{
    const FrameStamp before = std::exchange(now_, stamp);
    if (stamp.continues(before))
        return;
    if (stamp.epoch == before.epoch)
        scene_.forget();
    else
        scene_.reset();
    cascade_ = {};
    trails_ = {};
    shelfLife_ = {};
    failing_ = false;
}

void Assembler::take(const Pass &pass, const Scene::Rules &rules)
{
    if (pass.state == Pass::State::Skipped || pass.state == Pass::State::Still)
        return;
    failing_ = pass.state == Pass::State::Failed;
    if (failing_)
        scene_.blank();
    if (pass.crops.empty())
        return;

    shelfLife_.record(pass.stamp.time, now_.time);
    if (pass.coverage == Coverage::Regions)
        cascade_.take(pass, postprocessor_, rules);
    else
        scene_.take(pass, postprocessor_, rules);
}

/* A frame is skipped only if no model has anything for it. */
void Assembler::addScene(const FrameWork &work, Results &results)
{
    const std::optional<StreamTime> inferred = scene_.time();
    if (inferred && now_.time - *inferred > shelfLife_.limit(settings()) + work.own.reuse)
        scene_.blank();
    if (givesDetections(postprocessor_.family().task))
        addExamination(work, scene_.inspection(), results);
    if (!inferred || !scene_.time()) {
        if (results.labelSets.empty())
            results.status = Status::Skipped;
        return;
    }

    const bool still = work.own.state == Pass::State::Still;
    results.add(scene_.at({now_.size, still ? *inferred : now_.time}));
    results.age = std::max(results.age, now_.time - *inferred);
    if (results.status != Status::Failed)
        results.status = results.age > StreamTime() ? Status::Predicted : Status::Inferred;
    if (!work.live && work.own.reuse == StreamTime())
        scene_.blank();
}

/* Nested results have an age of their own, and leave the frame's as it is. */
void Assembler::addCascade(const FrameWork &work, Results &results)
{
    const Pass &own = work.own;
    cascade_.expire(now_.time - own.reuse -
                    (work.live ? shelfLife_.limit(settings()) : StreamTime()));
    cascade_.nestIn(results, own);
    if (givesDetections(postprocessor_.family().task))
        addExamination(work, nullptr, results);
}

void Assembler::addExamination(const FrameWork &work, std::shared_ptr<const Inspection> ofFrame,
                               Results &results) const
{
    const Pass &own = work.own;
    const Box frame = Box::of(own.stamp.size);
    Examination examination{.frame = own.stamp.size,
                            .scope = own.scope,
                            .labels = *settings().labels,
                            .classes = postprocessor_.classes(),
                            .frameToken = own.frameToken,
                            .carries = work.live || own.reuse > StreamTime()};
    if (own.coverage == Coverage::Regions) {
        examination.targets = regionTargets(results, *own.scope);
        for (Examination::Target &target : examination.targets)
            target.inspection = cascade_.inspectionIn(target.identity, target.parentBox);
    } else {
        examination.targets = {
            {own.scope->area.value_or(frame).intersected(frame), std::move(ofFrame)}};
    }
    results.examinations.push_back(
        {std::make_shared<const Examination>(std::move(examination)), frame});
}

} // namespace nnpipe

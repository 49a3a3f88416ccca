#include "schedule/inference_scheduler.h"

#include <cstring>
#include <utility>

#include <pthread.h>

namespace nnpipe {

InferenceScheduler::StreamHandle::StreamHandle(std::shared_ptr<InferenceScheduler> scheduler,
                                               Listener listener,
                                               std::shared_ptr<const Model> model)
    : scheduler_(std::move(scheduler)),
      model_(model ? std::move(model) : std::shared_ptr(scheduler_->model_))
{
    const std::lock_guard lock(scheduler_->mutex_);
    stream_ = scheduler_->policy_.addStream(std::move(listener));
}

InferenceScheduler::StreamHandle::~StreamHandle()
{
    const std::lock_guard lock(scheduler_->mutex_);
    scheduler_->policy_.removeStream(stream_);
}

AdmissionDecision InferenceScheduler::StreamHandle::admit(const InputShape &shape, size_t pictures,
                                                          const LatencyBudget &limits)
{
    const Clock::duration warmUp = model()->warmUpTime(shape);
    const std::lock_guard lock(scheduler_->mutex_);
    return scheduler_->policy_.admit(*stream_, pictures, warmUp, limits);
}

Clock::duration InferenceScheduler::StreamHandle::backlog() const
{
    const std::lock_guard lock(scheduler_->mutex_);
    return scheduler_->policy_.backlog(*stream_);
}

std::shared_ptr<Submission>
InferenceScheduler::StreamHandle::submit(InferenceRequest request,
                                         std::optional<Clock::duration> outageTimeout)
{
    auto submission = std::make_shared<Submission>();
    submission->request = std::move(request);
    submission->outageTimeout = outageTimeout;
    const std::lock_guard lock(scheduler_->mutex_);
    scheduler_->policy_.submit(*stream_, submission);
    scheduler_->submitted_.notify_one();
    return submission;
}

bool InferenceScheduler::StreamHandle::withdraw(const Submission &submission)
{
    const std::lock_guard lock(scheduler_->mutex_);
    return scheduler_->policy_.withdraw(*stream_, submission);
}

void InferenceScheduler::StreamHandle::clear()
{
    const std::lock_guard lock(scheduler_->mutex_);
    scheduler_->policy_.clear(*stream_);
}

InferenceScheduler::InferenceScheduler(std::shared_ptr<const Model> model, TimeSource now)
    : model_(std::move(model)), now_(std::move(now)), limits_(model_->session().instanceLimits()),
      policy_(
          model_->file(), [this](const InputShape &shape) { return model_->batchLimit(shape); },
          now_, model_->concurrency())
{
    while (threads_.size() < mostConcurrency(false))
        threads_.emplace_back([this, index = threads_.size()](const std::stop_token &stop) {
            pthread_setname_np(pthread_self(), "nninfer:model");
            if (index < model_->concurrency() || addInstanceWhenWanted(index, stop))
                work(stop);
        });
}

size_t InferenceScheduler::mostConcurrency(bool liveSource) const
{
    return std::max(model_->concurrency(), liveSource ? limits_.forCameras : limits_.forFiles);
}

/* If it fails, the model goes on with the instances that it has. */
bool InferenceScheduler::addInstanceWhenWanted(size_t index, const std::stop_token &stop) noexcept
{
    std::unique_lock lock(mutex_);
    if (!overloaded_.wait(lock, stop, [&] {
            return policy_.wantsInstance(limits_) && policy_.counters().concurrency == index;
        }))
        return false;
    lock.unlock();
    if (!model_->session().addInstance(stop))
        return false;
    lock.lock();
    policy_.noteNewInstance();
    return true;
}

InferenceScheduler::Counters InferenceScheduler::counters() const
{
    const std::lock_guard lock(mutex_);
    return policy_.counters();
}

bool InferenceScheduler::isUsable(const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    const std::optional<InputShape> shape = policy_.goodShape();
    if (!policy_.hasFailed() || !shape)
        return !policy_.hasFailed();
    lock.unlock();
    try {
        const Tensor blank = model_->allocateInput(*shape);
        std::memset(blank.memory->data(), 0, blank.info.bytes());
        blank.memory->setPaddingKey(0);
        model_->runRaw(blank, *shape, stop);
    } catch (const Error &) {
        return false;
    }
    lock.lock();
    policy_.forgetFailure();
    return true;
}

void InferenceScheduler::work(const std::stop_token &stop) noexcept
{
    std::unique_lock lock(mutex_);
    while (waitForWork(lock, stop)) {
        std::vector<BatchItem> items = policy_.formBatch();
        /* What is left is for another instance. */
        if (policy_.hasSubmissions())
            submitted_.notify_one();
        lock.unlock();

        const Clock::time_point began = now_();
        /* One picture's failure must not be the failure of the others in its batch. */
        if (!runTogether(items, stop) && items.size() > 1) {
            for (BatchItem &item : items)
                runTogether({&item, 1}, stop);
        }
        const Clock::duration each = (now_() - began) / std::ssize(items);

        lock.lock();
        policy_.completeBatch(items, each);
        if (policy_.wantsInstance(limits_))
            overloaded_.notify_all();
    }
}

/* False once the scheduler is stopping. */
bool InferenceScheduler::waitForWork(std::unique_lock<std::mutex> &lock,
                                     const std::stop_token &stop)
{
    while (submitted_.wait(lock, stop, [&] { return policy_.hasSubmissions(); }) &&
           !stop.stop_requested()) {
        if (submitted_.wait_for(lock, stop, SchedulingPolicy::kRetryPause,
                                [&] { return policy_.hasReadySubmissions(); }))
            return !stop.stop_requested();
    }
    return false;
}

/* Runs the items as one batch. If that fails, the cause is noted in the first. */
bool InferenceScheduler::runTogether(std::span<BatchItem> items, const std::stop_token &stop)
{
    BatchItem &first = items.front();
    first.lost = false;
    first.failure = nullptr;
    try {
        Tensors pictures;
        for (const BatchItem &item : items)
            pictures.push_back(item.inference().input);
        const InputShape &shape = first.inference().shape;
        /* The decoder needs these. Only here can their run be stopped, or tried again. */
        model_->trialOutputs(shape, stop);
        if (items.size() > 1 && !model_->takesBatches(shape, stop))
            return false;
        std::vector<Tensors> outputs =
            model_->runRaw(pictures, first.inference().shapeOfInput(), stop);
        for (size_t i = 0; i < items.size(); i++)
            items[i].inference().outputs = model_->prepare(std::move(outputs[i]));
        first.beginsRun = true;
        return true;
    } catch (const LostInference &lost) {
        first.lost = true;
        first.reason = lost.reason();
        first.outage = lost.cause() == BackendError::Cause::Unavailable;
        for (BatchItem &item : items) {
            item.suspect = true;
            if (lost.isFirstReport() && &item == &first)
                item.report = lost.what();
        }
    } catch (...) {
        first.failure = std::current_exception();
    }
    return false;
}

} // namespace nnpipe

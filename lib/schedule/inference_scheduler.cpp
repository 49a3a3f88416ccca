#include "schedule/inference_scheduler.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <pthread.h>

namespace nnpipe {

namespace {

/* A frame that was admitted this long ago has been dropped on its way. */
constexpr std::chrono::milliseconds kLongestReservation(500);

/* With the default of max-restarts, the other streams outlast this many. */
constexpr int kLossesToFail = 3;

/* During an outage most tries fail at once, without asking the server. */
constexpr std::chrono::milliseconds kRetryPause(100);

Clock::duration times(size_t count, Clock::duration each)
{
    return each * static_cast<int64_t>(count);
}

} // namespace

InferenceScheduler::StreamHandle::StreamHandle(std::shared_ptr<InferenceScheduler> scheduler,
                                               Listener listener)
    : scheduler_(std::move(scheduler)),
      stream_(std::make_shared<StreamState>(StreamState{std::move(listener)}))
{
    const std::lock_guard lock(scheduler_->mutex_);
    scheduler_->streams_.push_back(stream_);
}

InferenceScheduler::StreamHandle::~StreamHandle()
{
    const std::lock_guard lock(scheduler_->mutex_);
    scheduler_->streams_.remove(stream_);
    stream_->listener = {};
}

Admission InferenceScheduler::StreamHandle::admit(const InputShape &shape, size_t pictures,
                                                  const LatencyBudget &limits)
{
    const Clock::duration warmUp = model()->warmUpTime(shape);
    const std::lock_guard lock(scheduler_->mutex_);
    const Clock::time_point now = Clock::now();
    StreamState &stream = *stream_;
    stream.runTime.guess(warmUp);
    stream.lastPictures = pictures;
    std::erase_if(stream.reservations, [&](auto made) { return now - made > kLongestReservation; });

    const Admission admission =
        decideAdmission({times(pictures, stream.runTime.perPicture()), stream.runTime.isMeasured(),
                         scheduler_->waitFor(stream, now), stream.running > 0,
                         !stream.jobs.empty() || !stream.reservations.empty()},
                        limits);
    stream.keepsPlaceUntil = admission == Admission::Skipped ? now + limits.period * 3 / 2 : now;
    if (admission != Admission::Skipped)
        stream.reservations.push_back(now);
    return admission;
}

Clock::duration InferenceScheduler::StreamHandle::backlog() const
{
    const std::lock_guard lock(scheduler_->mutex_);
    return scheduler_->waitFor(*stream_, Clock::now());
}

std::shared_ptr<InferenceJob>
InferenceScheduler::StreamHandle::submit(InferenceRequest request,
                                         std::optional<Clock::duration> outageTimeout)
{
    auto job = std::make_shared<InferenceJob>();
    job->request = std::move(request);
    job->outageTimeout = outageTimeout;
    const std::lock_guard lock(scheduler_->mutex_);
    job->clears = stream_->clears;
    if (!stream_->reservations.empty())
        stream_->reservations.pop_front();
    stream_->jobs.push_back(job);
    scheduler_->submitted_.notify_one();
    return job;
}

bool InferenceScheduler::StreamHandle::withdraw(const InferenceJob &job)
{
    const std::lock_guard lock(scheduler_->mutex_);
    if (job.state != InferenceJob::State::Waiting ||
        (stream_->running == 0 && stream_->jobs.size() == 1))
        return false;
    return std::erase_if(stream_->jobs, [&](const auto &held) { return held.get() == &job; }) > 0;
}

void InferenceScheduler::StreamHandle::clear()
{
    const std::lock_guard lock(scheduler_->mutex_);
    stream_->jobs.clear();
    stream_->reservations.clear();
    stream_->lostSince.reset();
    stream_->clears++;
}

InferenceScheduler::InferenceScheduler(std::shared_ptr<const Model> model)
    : model_(std::move(model))
{
    while (threads_.size() < instances())
        threads_.emplace_back([this](const std::stop_token &stop) { work(stop); });
}

InferenceScheduler::Counters InferenceScheduler::counters() const
{
    const std::lock_guard lock(mutex_);
    size_t queued = 0;
    for (const auto &stream : streams_)
        queued += std::ranges::count(stream->jobs, 0, &InferenceJob::taken);
    return {streams_.size(), queued, runs_, pictures_};
}

bool InferenceScheduler::isUsable(const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    if (!failed_ || !goodShape_)
        return !failed_;
    const InputShape shape = *goodShape_;
    lock.unlock();
    try {
        const Tensor blank = model_->allocateInput(shape);
        std::memset(blank.memory->data(), 0, blank.info.bytes());
        blank.memory->setPaddingKey(0);
        model_->runRaw(blank, shape, stop);
    } catch (const Error &) {
        return false;
    }
    lock.lock();
    failed_ = false;
    return true;
}

void InferenceScheduler::work(const std::stop_token &stop) noexcept
{
    pthread_setname_np(pthread_self(), "nninfer:model");
    const auto hasJobs = [](const auto &stream) { return !stream->jobs.empty(); };

    std::unique_lock lock(mutex_);
    while (waitForWork(lock, stop)) {
        std::vector<BatchItem> items = formBatch();
        /* What is left is for another instance. */
        if (std::ranges::any_of(streams_, hasJobs))
            submitted_.notify_one();
        lock.unlock();

        const Clock::time_point began = Clock::now();
        /* One picture's failure must not be the failure of the others in its batch. */
        if (!runTogether(items, stop) && items.size() > 1) {
            for (BatchItem &item : items)
                runTogether({&item, 1}, stop);
        }
        const Clock::duration each = (Clock::now() - began) / std::ssize(items);

        lock.lock();
        completeBatch(items, each);
    }
}

/* False once the scheduler is stopping. */
bool InferenceScheduler::waitForWork(std::unique_lock<std::mutex> &lock,
                                     const std::stop_token &stop)
{
    const auto hasJobs = [](const auto &stream) { return !stream->jobs.empty(); };
    const auto isReady = [](const auto &stream) { return stream->isReady(Clock::now()); };
    while (submitted_.wait(lock, stop, [&] { return std::ranges::any_of(streams_, hasJobs); }) &&
           !stop.stop_requested()) {
        if (submitted_.wait_for(lock, stop, kRetryPause,
                                [&] { return std::ranges::any_of(streams_, isReady); }))
            return !stop.stop_requested();
    }
    return false;
}

/* A batch has no two frames of one stream, so a stream that is alone always gives the same. */
std::vector<InferenceScheduler::BatchItem> InferenceScheduler::formBatch()
{
    std::vector<std::shared_ptr<StreamState>> ready;
    std::ranges::copy_if(streams_, std::back_inserter(ready),
                         [now = Clock::now()](const auto &stream) { return stream->isReady(now); });
    const std::shared_ptr<StreamState> first = ready.front();
    const InputShape shape = first->jobs.front()->request.shape;
    std::erase_if(ready, [&](const auto &stream) {
        return stream != first &&
               (first->suspect || stream->suspect || stream->jobs.front()->request.shape != shape);
    });

    const size_t limit = first->suspect ? 1 : model_->batchLimit(shape);
    std::vector<BatchItem> items;
    due_ = Clock::now();
    for (size_t i = 0; items.size() < limit && i < ready.size(); i++) {
        const std::shared_ptr<StreamState> stream = ready[i];
        const std::shared_ptr<InferenceJob> job = stream->jobs.front();
        items.push_back({stream, job, job->retries.empty() ? job->taken++ : job->retries.back()});
        if (!job->retries.empty())
            job->retries.pop_back();
        if (!job->hasWaitingCrops())
            stream->jobs.pop_front();
        else
            ready.push_back(stream);

        *due_ += stream->runTime.perPicture();
        stream->running++;
        job->running++;
        streams_.splice(streams_.end(), streams_, std::ranges::find(streams_, stream));
        if (job->state.exchange(InferenceJob::State::Running) == InferenceJob::State::Waiting)
            stream->listener.changed();
    }
    return items;
}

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
        /* The decoder needs these, and could neither try again nor be stopped while they are made.
         */
        model_->blankOutputs(shape, stop);
        if (items.size() > 1 && !model_->takesBatches(shape, stop))
            return false;
        std::vector<Tensors> outputs = model_->runRaw(pictures, shape, stop);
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

void InferenceScheduler::completeBatch(std::vector<BatchItem> &items, Clock::duration each)
{
    due_.reset();
    for (BatchItem &item : items)
        completeItem(item, each,
                     &*std::ranges::find(items, item.stream, &BatchItem::stream) == &item);

    for (const BatchItem &item : items) {
        InferenceJob &job = *item.job;
        if (job.state == InferenceJob::State::Ended)
            continue;
        const bool spoilt = job.failure || job.request.state == InferenceRequest::State::Failed;
        if (!spoilt && job.hasWaitingCrops())
            continue;
        std::erase(item.stream->jobs, item.job);
        if (job.running > 0)
            continue;
        if (spoilt)
            job.request.crops.clear();
        job.request.state =
            spoilt ? InferenceRequest::State::Failed : InferenceRequest::State::Done;
        job.ended = Clock::now();
        job.state = InferenceJob::State::Ended;
        if (item.stream->listener.changed)
            item.stream->listener.changed();
    }
}

void InferenceScheduler::completeItem(BatchItem &item, Clock::duration each, bool firstOfStream)
{
    StreamState &stream = *item.stream;
    InferenceJob &job = *item.job;
    stream.running--;
    job.running--;
    stream.suspect = item.suspect;
    const bool retries = item.lost && job.outageTimeout && job.clears == stream.clears;
    if (retries) {
        retry(item);
    } else if (item.lost) {
        job.request.state = InferenceRequest::State::Failed;
        if (!item.outage)
            chargeCrash(item);
    } else if (item.failure) {
        failed_ = true;
    } else {
        failed_ = false;
        goodShape_ = item.inference().shape;
        pictures_++;
        runs_ += item.beginsRun;
        stream.losses = 0;
        stream.lostSince.reset();
        if (firstOfStream)
            stream.runTime.record(each);
    }
    if (!retries) {
        item.inference().input = {};
        job.work += each;
    }
    if (item.failure)
        job.failure = item.failure;

    if (item.report.empty() || !stream.listener.lost || (retries && item.failure))
        return;
    const char *lead = item.outage
                           ? "Frames have no result until the model is available again."
                           : "The worker is replaced, and frames have no result until then.";
    if (job.outageTimeout)
        lead = item.outage ? "Frames wait until the model is available again."
                           : "The worker is replaced, and the frame is tried again.";
    stream.listener.lost(fmt::format("{} {}", lead, item.report));
}

/* Puts a lost crop back at the head of its line, or gives the slot a failure. */
void InferenceScheduler::retry(BatchItem &item)
{
    StreamState &stream = *item.stream;
    InferenceJob &job = *item.job;
    const Clock::time_point now = Clock::now();
    const Clock::duration timeout = job.outageTimeout.value_or(Clock::duration());
    stream.lostSince = stream.lostSince.value_or(now);
    job.wasLost = true;
    job.crashes += item.outage ? 0 : 1;

    /* One frame must not use up the restarts of a worker that other streams need. */
    if (job.crashes >= kLossesToFail && streams_.size() > 1) {
        item.failure = std::make_exception_ptr(
            Error(ErrorKind::Runtime,
                  "{}: this stream is stopped, since the worker has failed {} times on one of its "
                  "frames. Check its input size and settings. The last: {}",
                  model_->file().string(), job.crashes, item.reason));
    } else if (now - *stream.lostSince >= timeout) {
        item.failure = std::make_exception_ptr(
            Error(ErrorKind::Runtime,
                  "{}: giving up on the {}, since outage-timeout is {:g} s. The last failure: {}",
                  model_->file().string(), item.outage ? "server" : "worker",
                  std::chrono::duration<double>(timeout).count(), item.reason));
    } else {
        if (std::ranges::count(stream.jobs, item.job) == 0)
            stream.jobs.push_front(item.job);
        job.retries.push_back(item.crop);
        stream.nextTry = item.outage ? now + kRetryPause : now;
    }
}

/* Ends a stream whose frames keep killing a worker that serves the other streams well. */
void InferenceScheduler::chargeCrash(BatchItem &item)
{
    StreamState &stream = *item.stream;
    if (stream.losses > 0 && stream.picturesAtLoss == pictures_)
        return;
    stream.picturesAtLoss = pictures_;
    if (++stream.losses >= kLossesToFail)
        item.failure = std::make_exception_ptr(Error(
            ErrorKind::Runtime,
            "{}: this stream is stopped, since the worker has failed on {} of its frames in a "
            "row and works for the other streams. Check its input size and settings. The "
            "last: {}",
            model_->file().string(), stream.losses, item.report));
}

Clock::duration InferenceScheduler::waitFor(const StreamState &stream, Clock::time_point now) const
{
    /* The more a run is overdue, the longer it is likely to go on. */
    Clock::duration wait = due_ ? std::chrono::abs(*due_ - now) : Clock::duration();
    size_t own = stream.reservations.size() * stream.lastPictures;
    for (const auto &job : stream.jobs)
        own += job->request.crops.size() - job->taken;
    wait += times(own, stream.runTime.perPicture());

    for (const auto &other : streams_) {
        if (other.get() == &stream)
            break;
        const bool promised =
            !other->reservations.empty() && now - other->reservations.back() < kLongestReservation;
        if (!other->jobs.empty() || promised || other->keepsPlaceUntil > now)
            wait += other->runTime.perPicture();
    }
    return wait;
}

} // namespace nnpipe

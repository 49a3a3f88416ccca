#include "schedule/scheduling_policy.h"

#include <algorithm>
#include <utility>

namespace nnpipe {

namespace {

/* A frame that was admitted this long ago has been dropped on its way. */
constexpr std::chrono::milliseconds kLongestReservation(500);

/* Fewer than the default of max-restarts, so that the other streams keep their worker. */
constexpr int kCrashesToFail = 3;

Clock::duration times(size_t count, Clock::duration each)
{
    return each * static_cast<int64_t>(count);
}

} // namespace

SchedulingPolicy::SchedulingPolicy(Path modelFile, BatchLimit batchLimit, TimeSource now,
                                   size_t concurrency)
    : modelFile_(std::move(modelFile)), batchLimit_(std::move(batchLimit)), now_(std::move(now)),
      concurrency_(concurrency)
{
}

std::shared_ptr<SchedulingPolicy::StreamState> SchedulingPolicy::addStream(Listener listener)
{
    return streams_.emplace_back(
        std::make_shared<StreamState>(StreamState{.listener = std::move(listener)}));
}

void SchedulingPolicy::removeStream(const std::shared_ptr<StreamState> &stream)
{
    streams_.remove(stream);
    stream->listener = {};
}

AdmissionDecision SchedulingPolicy::admit(StreamState &stream, size_t pictures,
                                          Clock::duration warmUp, const LatencyBudget &limits)
{
    const Clock::time_point now = now_();
    stream.runTime.guess(warmUp);
    stream.lastPictures = pictures;
    std::erase_if(stream.reservations, [&](auto made) { return now - made > kLongestReservation; });

    const QueueEstimate estimate = {
        .cost = times((pictures + concurrency_ - 1) / concurrency_, stream.runTime.perPicture()),
        .measured = stream.runTime.isMeasured(),
        .wait = std::ranges::min(timesUntilFree(stream)),
        .ownRunning = stream.running > 0,
        .ownWaiting = !stream.submissions.empty() || !stream.reservations.empty(),
    };
    const Admission admission = decideAdmission(estimate, limits);
    stream.keepsPlaceUntil = admission == Admission::Skipped ? now + limits.period * 3 / 2 : now;
    if (admission != Admission::Skipped)
        stream.reservations.push_back(now);
    else
        hasSkipped_ = true;
    return {admission, estimate};
}

Clock::duration SchedulingPolicy::backlog(const StreamState &stream) const
{
    return std::ranges::max(timesUntilFree(stream));
}

std::vector<Clock::duration> SchedulingPolicy::timesUntilFree(const StreamState &stream) const
{
    const Clock::time_point now = now_();
    std::vector<Clock::duration> waits(std::max(concurrency_, dues_.size()));
    /* The more a run is overdue, the longer it is likely to go on. */
    std::ranges::transform(dues_, waits.begin(),
                           [&](auto due) { return std::chrono::abs(due - now); });
    const auto addCropOf = [&](const StreamState &owner) {
        *std::ranges::min_element(waits) += owner.runTime.perPicture();
    };
    size_t own = stream.reservations.size() * stream.lastPictures;
    for (const auto &submission : stream.submissions)
        own += submission->request.crops.size() - submission->taken;
    for (size_t i = 0; i < own; i++)
        addCropOf(stream);

    /* Each stream that is ahead of it, and wants the model, has one turn first. */
    for (const auto &other : streams_) {
        if (other.get() == &stream)
            break;
        const bool reserved =
            !other->reservations.empty() && now - other->reservations.back() < kLongestReservation;
        if (!other->submissions.empty() || reserved || other->keepsPlaceUntil > now)
            addCropOf(*other);
    }
    return waits;
}

void SchedulingPolicy::submit(StreamState &stream, std::shared_ptr<Submission> submission)
{
    submission->clears = stream.clears;
    if (!stream.reservations.empty())
        stream.reservations.pop_front();
    stream.submissions.push_back(std::move(submission));
}

bool SchedulingPolicy::withdraw(StreamState &stream, const Submission &submission)
{
    if (submission.state != Submission::State::Waiting ||
        (stream.running == 0 && stream.submissions.size() == 1))
        return false;
    return std::erase_if(stream.submissions,
                         [&](const auto &held) { return held.get() == &submission; }) > 0;
}

void SchedulingPolicy::clear(StreamState &stream)
{
    stream.submissions.clear();
    stream.reservations.clear();
    stream.lostSince.reset();
    stream.clears++;
}

bool SchedulingPolicy::hasSubmissions() const
{
    return std::ranges::any_of(streams_,
                               [](const auto &stream) { return !stream->submissions.empty(); });
}

bool SchedulingPolicy::hasReadySubmissions() const
{
    return std::ranges::any_of(streams_,
                               [now = now_()](const auto &stream) { return stream->isReady(now); });
}

SchedulingPolicy::Counters SchedulingPolicy::counters() const
{
    size_t queued = 0;
    for (const auto &stream : streams_)
        queued += std::ranges::count(stream->submissions, 0, &Submission::taken);
    return {.streams = streams_.size(),
            .queued = queued,
            .runs = runs_,
            .pictures = pictures_,
            .concurrency = concurrency_};
}

/* A batch has at most one frame of each stream, so the results of a lone stream are repeatable. */
std::vector<SchedulingPolicy::BatchItem> SchedulingPolicy::formBatch()
{
    std::vector<std::shared_ptr<StreamState>> ready;
    std::ranges::copy_if(streams_, std::back_inserter(ready),
                         [now = now_()](const auto &stream) { return stream->isReady(now); });
    const std::shared_ptr<StreamState> first = ready.front();
    const InputShape shape = first->submissions.front()->request.shape;
    std::erase_if(ready, [&](const auto &stream) {
        return stream != first && (first->suspect || stream->suspect ||
                                   stream->submissions.front()->request.shape != shape);
    });

    const size_t limit = first->suspect ? 1 : batchLimit_(shape);
    std::vector<BatchItem> items;
    Clock::time_point due = now_();
    for (size_t i = 0; items.size() < limit && i < ready.size(); i++) {
        const std::shared_ptr<StreamState> stream = ready[i];
        const std::shared_ptr<Submission> submission = stream->submissions.front();
        const bool isRetry = !submission->retries.empty();
        BatchItem item = {stream, submission,
                          isRetry ? submission->retries.back() : submission->taken};
        if (!items.empty() && item.inference().ownSize != items.front().inference().ownSize)
            continue;
        items.push_back(std::move(item));
        if (isRetry)
            submission->retries.pop_back();
        else
            submission->taken++;
        if (!submission->hasWaitingCrops())
            stream->submissions.pop_front();
        else
            ready.push_back(stream);

        due += stream->runTime.perPicture();
        stream->running++;
        submission->running++;
        streams_.splice(streams_.end(), streams_, std::ranges::find(streams_, stream));
        if (submission->state.exchange(Submission::State::Running) == Submission::State::Waiting)
            stream->listener.changed();
    }
    items.front().due = dues_.emplace_back(due);
    return items;
}

void SchedulingPolicy::completeBatch(std::vector<BatchItem> &items, Clock::duration each)
{
    dues_.erase(std::ranges::find(dues_, items.front().due));
    noteLoad(items.front().beginsRun ? times(items.size(), each) : Clock::duration());
    for (BatchItem &item : items)
        completeItem(item, each,
                     &*std::ranges::find(items, item.stream, &BatchItem::stream) == &item);

    for (const BatchItem &item : items) {
        Submission &submission = *item.submission;
        if (submission.state == Submission::State::Ended)
            continue;
        const bool failed =
            submission.failure || submission.request.state == InferenceRequest::State::Failed;
        if (!failed && submission.hasWaitingCrops())
            continue;
        std::erase(item.stream->submissions, item.submission);
        if (submission.running > 0)
            continue;
        if (failed)
            submission.request.crops.clear();
        submission.request.state =
            failed ? InferenceRequest::State::Failed : InferenceRequest::State::Done;
        submission.ended = now_();
        submission.state = Submission::State::Ended;
        if (item.stream->listener.changed)
            item.stream->listener.changed();
    }
}

void SchedulingPolicy::noteLoad(Clock::duration runTime)
{
    /* A model that is faster than this is not what a pipeline waits for. */
    constexpr std::chrono::milliseconds kShortestRun(2);
    const bool skipped = std::exchange(hasSkipped_, false);
    if (runTime < kShortestRun || !(skipped || hasSubmissions())) {
        overload_ = {};
        return;
    }
    /* Only a source that is not live waits out an outage. */
    const bool hasFile = std::ranges::any_of(streams_, [](const auto &stream) {
        return !stream->submissions.empty() && stream->submissions.front()->outageTimeout;
    });
    overload_ = {overload_.runs + 1, overload_.time + runTime, hasFile};
}

bool SchedulingPolicy::wantsInstance(const InstanceLimits &limits) const
{
    using namespace std::chrono_literals;
    constexpr size_t kFewestRuns = 3;
    /* Cameras deliver in bursts when they connect, which is no lasting load. */
    return overload_.runs >= kFewestRuns &&
           (overload_.hasFile ? overload_.time >= 50ms && concurrency_ < limits.forFiles
                              : overload_.time >= 2s && concurrency_ < limits.forCameras);
}

void SchedulingPolicy::noteNewInstance()
{
    concurrency_++;
    overload_ = {};
}

void SchedulingPolicy::completeItem(BatchItem &item, Clock::duration each, bool firstOfStream)
{
    StreamState &stream = *item.stream;
    Submission &submission = *item.submission;
    stream.running--;
    submission.running--;
    stream.suspect = item.suspect;
    const bool retries =
        item.lost && submission.outageTimeout && submission.clears == stream.clears;
    if (retries) {
        retry(item);
    } else if (item.lost) {
        submission.request.state = InferenceRequest::State::Failed;
        if (!item.outage)
            chargeCrash(item);
    } else if (item.failure) {
        failed_ = true;
    } else {
        failed_ = false;
        goodShape_ = item.inference().shape;
        pictures_++;
        runs_ += item.beginsRun;
        stream.crashes = 0;
        stream.lostSince.reset();
        if (firstOfStream)
            stream.runTime.record(each);
    }
    if (!retries) {
        item.inference().input = {};
        submission.work += each;
    }
    if (item.failure)
        submission.failure = item.failure;

    if (item.report.empty() || !stream.listener.lost || (retries && item.failure))
        return;
    const char *lead = item.outage
                           ? "Frames have no result until the model is available again."
                           : "The worker is replaced, and frames have no result until then.";
    if (submission.outageTimeout)
        lead = item.outage ? "Frames wait until the model is available again."
                           : "The worker is replaced, and the frame is tried again.";
    stream.listener.lost(fmt::format("{} {}", lead, item.report));
}

/* Puts a lost crop back at the front of its stream's queue, or gives up and sets its failure. */
void SchedulingPolicy::retry(BatchItem &item)
{
    StreamState &stream = *item.stream;
    Submission &submission = *item.submission;
    const Clock::time_point now = now_();
    const Clock::duration timeout = submission.outageTimeout.value_or(Clock::duration());
    stream.lostSince = stream.lostSince.value_or(now);
    submission.wasLost = true;
    submission.crashes += item.outage ? 0 : 1;

    /* One frame must not use up the restarts of a worker that other streams need. */
    if (submission.crashes >= kCrashesToFail && streams_.size() > 1) {
        item.failure = std::make_exception_ptr(
            Error(ErrorKind::Runtime,
                  "{}: this stream is stopped, since the worker has failed {} times on one of its "
                  "frames. Check its input size and settings. The last: {}",
                  modelFile_.string(), submission.crashes, item.reason));
    } else if (now - *stream.lostSince >= timeout) {
        item.failure = std::make_exception_ptr(
            Error(ErrorKind::Runtime,
                  "{}: giving up on the {}, since outage-timeout is {:g} s. The last failure: {}",
                  modelFile_.string(), item.outage ? "server" : "worker",
                  std::chrono::duration<double>(timeout).count(), item.reason));
    } else {
        if (std::ranges::count(stream.submissions, item.submission) == 0)
            stream.submissions.push_front(item.submission);
        submission.retries.push_back(item.crop);
        stream.nextTry = item.outage ? now + kRetryPause : now;
    }
}

/* Ends a stream whose frames keep killing a worker that serves the other streams well. */
void SchedulingPolicy::chargeCrash(BatchItem &item)
{
    StreamState &stream = *item.stream;
    /* If nothing has worked since its last crash, the worker is broken for every stream. */
    if (stream.crashes > 0 && stream.picturesAtCrash == pictures_)
        return;
    stream.picturesAtCrash = pictures_;
    if (++stream.crashes >= kCrashesToFail)
        item.failure = std::make_exception_ptr(Error(
            ErrorKind::Runtime,
            "{}: this stream is stopped, since the worker has failed on {} of its frames in a "
            "row and works for the other streams. Check its input size and settings. The "
            "last: {}",
            modelFile_.string(), stream.crashes, item.report));
}

} // namespace nnpipe

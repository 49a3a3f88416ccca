#include "stream/engine.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <pthread.h>

namespace nnpipe {

namespace {

/* A frame that was admitted this long ago has been dropped on its way. */
constexpr std::chrono::milliseconds kLongestPromise(500);

/* With the default of max-restarts, the other streams outlast this many. */
constexpr int kLossesToBlame = 3;

/* During an outage most tries fail at once, without asking the server. */
constexpr std::chrono::milliseconds kRetryPause(100);

Clock::duration times(size_t count, Clock::duration each)
{
    return each * static_cast<int64_t>(count);
}

} // namespace

Engine::Lane::Lane(std::shared_ptr<Engine> engine, Listener listener)
    : engine_(std::move(engine)), line_(std::make_shared<Line>(Line{std::move(listener)}))
{
    const std::lock_guard lock(engine_->mutex_);
    engine_->lines_.push_back(line_);
}

Engine::Lane::~Lane()
{
    const std::lock_guard lock(engine_->mutex_);
    engine_->lines_.remove(line_);
    line_->listener = {};
}

Admission Engine::Lane::admit(const InputShape &shape, size_t pictures, const Tempo &tempo)
{
    const Clock::duration warmUp = model()->warmUpTime(shape);
    const std::lock_guard lock(engine_->mutex_);
    const Clock::time_point now = Clock::now();
    Line &line = *line_;
    line.pace.guess(warmUp);
    line.lastPictures = pictures;
    std::erase_if(line.promises, [&](auto made) { return now - made > kLongestPromise; });

    const Admission admission =
        decideAdmission({times(pictures, line.pace.perPicture()), line.pace.isMeasured(),
                         engine_->waitFor(line, now), line.running > 0,
                         !line.jobs.empty() || !line.promises.empty()},
                        tempo);
    line.hungryUntil = admission == Admission::Skipped ? now + tempo.period * 3 / 2 : now;
    if (admission != Admission::Skipped)
        line.promises.push_back(now);
    return admission;
}

Clock::duration Engine::Lane::backlog() const
{
    const std::lock_guard lock(engine_->mutex_);
    return engine_->waitFor(*line_, Clock::now());
}

std::shared_ptr<Job> Engine::Lane::submit(Pass pass, std::optional<Clock::duration> outageTimeout)
{
    auto job = std::make_shared<Job>();
    job->pass = std::move(pass);
    job->outageTimeout = outageTimeout;
    const std::lock_guard lock(engine_->mutex_);
    job->clears = line_->clears;
    if (!line_->promises.empty())
        line_->promises.pop_front();
    line_->jobs.push_back(job);
    engine_->submitted_.notify_one();
    return job;
}

bool Engine::Lane::withdraw(const Job &job)
{
    const std::lock_guard lock(engine_->mutex_);
    if (job.state != Job::State::Waiting || (line_->running == 0 && line_->jobs.size() == 1))
        return false;
    return std::erase_if(line_->jobs, [&](const auto &held) { return held.get() == &job; }) > 0;
}

void Engine::Lane::clear()
{
    const std::lock_guard lock(engine_->mutex_);
    line_->jobs.clear();
    line_->promises.clear();
    line_->lostSince.reset();
    line_->clears++;
}

Engine::Engine(std::shared_ptr<const Model> model) : model_(std::move(model))
{
    while (threads_.size() < instances())
        threads_.emplace_back([this](const std::stop_token &stop) { work(stop); });
}

Engine::Counters Engine::counters() const
{
    const std::lock_guard lock(mutex_);
    size_t queued = 0;
    for (const auto &line : lines_)
        queued += std::ranges::count(line->jobs, 0, &Job::taken);
    return {lines_.size(), queued, runs_, pictures_};
}

bool Engine::isUsable(const std::stop_token &stop)
{
    std::unique_lock lock(mutex_);
    if (!failed_ || !goodShape_)
        return !failed_;
    const InputShape shape = *goodShape_;
    lock.unlock();
    try {
        const Tensor blank = model_->allocateInput(shape);
        std::memset(blank.storage->data(), 0, blank.info.bytes());
        blank.storage->setStamp(0);
        model_->runRaw(blank, shape, stop);
    } catch (const Error &) {
        return false;
    }
    lock.lock();
    failed_ = false;
    return true;
}

void Engine::work(const std::stop_token &stop) noexcept
{
    pthread_setname_np(pthread_self(), "nninfer:model");
    const auto hasJobs = [](const auto &line) { return !line->jobs.empty(); };

    std::unique_lock lock(mutex_);
    while (waitForTurn(lock, stop)) {
        std::vector<Slot> slots = takeTurn();
        /* What is left is for another instance. */
        if (std::ranges::any_of(lines_, hasJobs))
            submitted_.notify_one();
        lock.unlock();

        const Clock::time_point began = Clock::now();
        /* One picture's failure must not be the failure of the others in its batch. */
        if (!runTogether(slots, stop) && slots.size() > 1) {
            for (Slot &slot : slots)
                runTogether({&slot, 1}, stop);
        }
        const Clock::duration each = (Clock::now() - began) / std::ssize(slots);

        lock.lock();
        finishTurn(slots, each);
    }
}

/* False once the engine is stopping. */
bool Engine::waitForTurn(std::unique_lock<std::mutex> &lock, const std::stop_token &stop)
{
    const auto hasJobs = [](const auto &line) { return !line->jobs.empty(); };
    const auto isReady = [](const auto &line) { return line->isReady(Clock::now()); };
    while (submitted_.wait(lock, stop, [&] { return std::ranges::any_of(lines_, hasJobs); }) &&
           !stop.stop_requested()) {
        if (submitted_.wait_for(lock, stop, kRetryPause,
                                [&] { return std::ranges::any_of(lines_, isReady); }))
            return !stop.stop_requested();
    }
    return false;
}

/* A batch has no two frames of one stream, so a stream that is alone always gives the same. */
std::vector<Engine::Slot> Engine::takeTurn()
{
    std::vector<std::shared_ptr<Line>> ready;
    std::ranges::copy_if(lines_, std::back_inserter(ready),
                         [now = Clock::now()](const auto &line) { return line->isReady(now); });
    const std::shared_ptr<Line> first = ready.front();
    const InputShape shape = first->jobs.front()->pass.shape;
    std::erase_if(ready, [&](const auto &line) {
        return line != first &&
               (first->suspect || line->suspect || line->jobs.front()->pass.shape != shape);
    });

    const size_t limit = first->suspect ? 1 : model_->batchLimit(shape);
    std::vector<Slot> slots;
    due_ = Clock::now();
    for (size_t i = 0; slots.size() < limit && i < ready.size(); i++) {
        const std::shared_ptr<Line> line = ready[i];
        const std::shared_ptr<Job> job = line->jobs.front();
        slots.push_back({line, job, job->retries.empty() ? job->taken++ : job->retries.back()});
        if (!job->retries.empty())
            job->retries.pop_back();
        if (!job->hasWaitingCrops())
            line->jobs.pop_front();
        else
            ready.push_back(line);

        *due_ += line->pace.perPicture();
        line->running++;
        job->running++;
        lines_.splice(lines_.end(), lines_, std::ranges::find(lines_, line));
        if (job->state.exchange(Job::State::Running) == Job::State::Waiting)
            line->listener.changed();
    }
    return slots;
}

bool Engine::runTogether(std::span<Slot> slots, const std::stop_token &stop)
{
    Slot &first = slots.front();
    first.lost = false;
    first.failure = nullptr;
    try {
        Tensors pictures;
        for (const Slot &slot : slots)
            pictures.push_back(slot.inference().input);
        const InputShape &shape = first.inference().shape;
        /* The decoder needs these, and could neither try again nor be stopped while they are made.
         */
        model_->blankOutputs(shape, stop);
        if (slots.size() > 1 && !model_->takesBatches(shape, stop))
            return false;
        std::vector<Tensors> outputs = model_->runRaw(pictures, shape, stop);
        for (size_t i = 0; i < slots.size(); i++)
            slots[i].inference().outputs = model_->prepare(std::move(outputs[i]));
        first.beginsRun = true;
        return true;
    } catch (const LostInference &lost) {
        first.lost = true;
        first.reason = lost.reason();
        first.outage = lost.cause() == BackendError::Cause::Unavailable;
        for (Slot &slot : slots) {
            slot.suspect = true;
            if (lost.isNews() && &slot == &first)
                slot.news = lost.what();
        }
    } catch (...) {
        first.failure = std::current_exception();
    }
    return false;
}

void Engine::finishTurn(std::vector<Slot> &slots, Clock::duration each)
{
    due_.reset();
    for (Slot &slot : slots)
        finishSlot(slot, each, &*std::ranges::find(slots, slot.line, &Slot::line) == &slot);

    for (const Slot &slot : slots) {
        Job &job = *slot.job;
        if (job.state == Job::State::Ended)
            continue;
        const bool spoilt = job.failure || job.pass.state == Pass::State::Failed;
        if (!spoilt && job.hasWaitingCrops())
            continue;
        std::erase(slot.line->jobs, slot.job);
        if (job.running > 0)
            continue;
        if (spoilt)
            job.pass.crops.clear();
        job.pass.state = spoilt ? Pass::State::Failed : Pass::State::Done;
        job.ended = Clock::now();
        job.state = Job::State::Ended;
        if (slot.line->listener.changed)
            slot.line->listener.changed();
    }
}

void Engine::finishSlot(Slot &slot, Clock::duration each, bool firstOfLine)
{
    Line &line = *slot.line;
    Job &job = *slot.job;
    line.running--;
    job.running--;
    line.suspect = slot.suspect;
    const bool retries = slot.lost && job.outageTimeout && job.clears == line.clears;
    if (retries) {
        retry(slot);
    } else if (slot.lost) {
        job.pass.state = Pass::State::Failed;
        if (!slot.outage)
            blame(slot);
    } else if (slot.failure) {
        failed_ = true;
    } else {
        failed_ = false;
        goodShape_ = slot.inference().shape;
        pictures_++;
        runs_ += slot.beginsRun;
        line.losses = 0;
        line.lostSince.reset();
        if (firstOfLine)
            line.pace.record(each);
    }
    if (!retries) {
        slot.inference().input = {};
        job.work += each;
    }
    if (slot.failure)
        job.failure = slot.failure;

    if (slot.news.empty() || !line.listener.lost || (retries && slot.failure))
        return;
    const char *lead = slot.outage
                           ? "Frames have no result until the model is available again."
                           : "The worker is replaced, and frames have no result until then.";
    if (job.outageTimeout)
        lead = slot.outage ? "Frames wait until the model is available again."
                           : "The worker is replaced, and the frame is tried again.";
    line.listener.lost(fmt::format("{} {}", lead, slot.news));
}

/* Puts a lost crop back at the head of its line, or gives the slot a failure. */
void Engine::retry(Slot &slot)
{
    Line &line = *slot.line;
    Job &job = *slot.job;
    const Clock::time_point now = Clock::now();
    const Clock::duration timeout = job.outageTimeout.value_or(Clock::duration());
    line.lostSince = line.lostSince.value_or(now);
    job.wasLost = true;
    job.crashes += slot.outage ? 0 : 1;

    /* One frame must not use up the restarts of a worker that other streams need. */
    if (job.crashes >= kLossesToBlame && lines_.size() > 1) {
        slot.failure = std::make_exception_ptr(
            Error(Fault::Runtime,
                  "{}: this stream is stopped, since the worker has failed {} times on one of its "
                  "frames. Check its input size and settings. The last: {}",
                  model_->file().string(), job.crashes, slot.reason));
    } else if (now - *line.lostSince >= timeout) {
        slot.failure = std::make_exception_ptr(
            Error(Fault::Runtime,
                  "{}: giving up on the {}, since outage-timeout is {:g} s. The last failure: {}",
                  model_->file().string(), slot.outage ? "server" : "worker",
                  std::chrono::duration<double>(timeout).count(), slot.reason));
    } else {
        if (std::ranges::count(line.jobs, slot.job) == 0)
            line.jobs.push_front(slot.job);
        job.retries.push_back(slot.crop);
        line.nextTry = slot.outage ? now + kRetryPause : now;
    }
}

/* Ends a stream whose frames keep killing a worker that serves the other streams well. */
void Engine::blame(Slot &slot)
{
    Line &line = *slot.line;
    if (line.losses > 0 && line.picturesAtLoss == pictures_)
        return;
    line.picturesAtLoss = pictures_;
    if (++line.losses >= kLossesToBlame)
        slot.failure = std::make_exception_ptr(Error(
            Fault::Runtime,
            "{}: this stream is stopped, since the worker has failed on {} of its frames in a "
            "row and works for the other streams. Check its input size and settings. The "
            "last: {}",
            model_->file().string(), line.losses, slot.news));
}

Clock::duration Engine::waitFor(const Line &line, Clock::time_point now) const
{
    /* The more a run is overdue, the longer it is likely to go on. */
    Clock::duration wait = due_ ? std::chrono::abs(*due_ - now) : Clock::duration();
    size_t own = line.promises.size() * line.lastPictures;
    for (const auto &job : line.jobs)
        own += job->pass.crops.size() - job->taken;
    wait += times(own, line.pace.perPicture());

    for (const auto &other : lines_) {
        if (other.get() == &line)
            break;
        const bool promised =
            !other->promises.empty() && now - other->promises.back() < kLongestPromise;
        if (!other->jobs.empty() || promised || other->hungryUntil > now)
            wait += other->pace.perPicture();
    }
    return wait;
}

} // namespace nnpipe

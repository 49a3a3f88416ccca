#include "stream/intake.h"

#include <algorithm>
#include <utility>

namespace nnpipe {

void Intake::switchTo(std::shared_ptr<Engine::Lane> lane, std::shared_ptr<const InputPlan> plan)
{
    static std::atomic<uint64_t> last = 0;
    Seat unused;
    const std::lock_guard lock(mutex_);
    if (!seats_.empty() && !seats_.back().taken) {
        unused = std::move(seats_.back());
        seats_.pop_back();
    }
    Generation generation = {++last, lane->model(), std::move(plan), closing_.get_token()};
    seats_.push_back({std::move(generation), std::move(lane)});
}

/* Unloading a model takes time, so lanes are always let go after the lock. */
void Intake::close()
{
    std::vector<Seat> released;
    const std::lock_guard lock(mutex_);
    released.swap(seats_);
    std::exchange(closing_, {}).request_stop();
    longestWait_.reset();
}

Intake::Generation Intake::current() const
{
    const std::lock_guard lock(mutex_);
    return seats_.empty() ? Generation() : seats_.back().generation;
}

Intake::Generation Intake::take()
{
    const std::lock_guard lock(mutex_);
    if (seats_.empty())
        return {};
    seats_.back().taken = true;
    return seats_.back().generation;
}

std::shared_ptr<Engine::Lane> Intake::currentLane() const
{
    const std::lock_guard lock(mutex_);
    return seats_.empty() ? nullptr : seats_.back().lane;
}

std::shared_ptr<Engine::Lane> Intake::laneFor(const FrameWork &work)
{
    std::vector<Seat> released;
    const std::lock_guard lock(mutex_);
    auto seat = std::ranges::find_if(
        seats_, [&](const Seat &held) { return held.generation.number == work.generation; });
    /* Behind a tee, the frame may have been prepared for another nninfer with the same model. */
    if (seat == seats_.end())
        seat = std::ranges::find_if(
            seats_, [&](const Seat &held) { return held.generation.model == work.own.model; });
    if (seat == seats_.end())
        return nullptr;
    seat->taken = true;
    released.assign(seats_.begin(), seat);
    return seats_.erase(seats_.begin(), seat)->lane;
}

void Intake::setLongestWait(std::optional<Clock::duration> wait)
{
    const std::lock_guard lock(mutex_);
    longestWait_ = wait;
}

std::optional<Clock::duration> Intake::longestWait() const
{
    const std::lock_guard lock(mutex_);
    return longestWait_;
}

Admission Intake::admit(uint64_t generation, const InputShape &shape, size_t pictures,
                        StreamTime period) const
{
    const std::lock_guard lock(mutex_);
    for (const Seat &seat : seats_) {
        if (longestWait_ && seat.generation.number == generation)
            return seat.lane->admit(shape, pictures, {period, *longestWait_});
    }
    return Admission::Waits;
}

} // namespace nnpipe

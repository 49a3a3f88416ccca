#include "schedule/model_slot.h"

#include <algorithm>
#include <utility>

namespace nnpipe {

void ModelSlot::switchTo(std::shared_ptr<InferenceScheduler::StreamHandle> handle,
                         std::shared_ptr<const InputPlan> plan)
{
    static std::atomic<uint64_t> last = 0;
    Entry unused;
    const std::lock_guard lock(mutex_);
    if (!entries_.empty() && !entries_.back().taken) {
        unused = std::move(entries_.back());
        entries_.pop_back();
    }
    Generation generation = {++last, handle->model(), std::move(plan), closing_.get_token()};
    entries_.push_back({std::move(generation), std::move(handle)});
}

/* Unloading a model takes time, so handles are always released after the lock is. */
void ModelSlot::close()
{
    std::vector<Entry> released;
    const std::lock_guard lock(mutex_);
    released.swap(entries_);
    std::exchange(closing_, {}).request_stop();
    longestWait_.reset();
}

ModelSlot::Generation ModelSlot::current() const
{
    const std::lock_guard lock(mutex_);
    return entries_.empty() ? Generation() : entries_.back().generation;
}

ModelSlot::Generation ModelSlot::take()
{
    const std::lock_guard lock(mutex_);
    if (entries_.empty())
        return {};
    entries_.back().taken = true;
    return entries_.back().generation;
}

std::shared_ptr<InferenceScheduler::StreamHandle> ModelSlot::currentHandle() const
{
    const std::lock_guard lock(mutex_);
    return entries_.empty() ? nullptr : entries_.back().handle;
}

std::shared_ptr<InferenceScheduler::StreamHandle>
ModelSlot::handleFor(const InferenceMetaData &metaData)
{
    std::vector<Entry> released;
    const std::lock_guard lock(mutex_);
    auto entry = std::ranges::find_if(
        entries_, [&](const Entry &held) { return held.generation.number == metaData.generation; });
    /* Behind a tee, the frame may have been prepared for another nninfer with the same model. */
    if (entry == entries_.end())
        entry = std::ranges::find_if(entries_, [&](const Entry &held) {
            return held.generation.model == metaData.own.model;
        });
    if (entry == entries_.end())
        return nullptr;
    entry->taken = true;
    released.assign(entries_.begin(), entry);
    return entries_.erase(entries_.begin(), entry)->handle;
}

void ModelSlot::setLongestWait(std::optional<Clock::duration> wait)
{
    const std::lock_guard lock(mutex_);
    longestWait_ = wait;
}

std::optional<Clock::duration> ModelSlot::longestWait() const
{
    const std::lock_guard lock(mutex_);
    return longestWait_;
}

AdmissionDecision ModelSlot::admit(uint64_t generation, const InputShape &shape, size_t pictures,
                                   StreamTime period) const
{
    const std::lock_guard lock(mutex_);
    for (const Entry &entry : entries_) {
        if (longestWait_ && entry.generation.number == generation)
            return entry.handle->admit(shape, pictures, {period, *longestWait_});
    }
    return {};
}

} // namespace nnpipe

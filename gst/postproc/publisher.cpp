#include "gst/postproc/publisher.h"

#include <utility>

#include "gst/common/liveness.h"
#include "gst/meta/picture_meta.h"

namespace nnpipe {

std::vector<std::string> Publisher::keyOf(const Route &route,
                                          const PostprocessSettings &settings) const
{
    if (!route.broker)
        return {route.place};
    return {route.place,
            route.credentials,
            route.clientId,
            route.homeAssistant,
            settings.streamId.valueOr(defaultStream_),
            *settings.spool,
            std::to_string(*settings.spoolSize)};
}

/* The model's description, which is known from the first frame, may add to the properties. */
void Publisher::open(const PostprocessSettings &settings)
{
    if (settings.results->empty() || applied_ == static_cast<const PublishSettings &>(settings))
        return;
    const std::vector<Route> routes = routesOf(settings);
    stream_.hasOtherOutlets = routes.size() > 1;
    stream_.deliveryTimeout = std::chrono::round<std::chrono::milliseconds>(
        std::chrono::duration<float>(settings.deliveryTimeout.valueOr(kDefaultOutageTimeout)));

    /* An old outlet has to let go of its spool first. */
    std::vector<Open> old;
    std::unique_lock lock(mutex_);
    for (Open &one : std::exchange(outlets_, {})) {
        const auto isSame = [&](const Route &route) { return keyOf(route, settings) == one.key; };
        (std::ranges::any_of(routes, isSame) ? outlets_ : old).push_back(std::move(one));
    }
    lock.unlock();
    old.clear();

    for (const Route &route : routes) {
        std::vector<std::string> key = keyOf(route, settings);
        if (const auto kept = std::ranges::find(outlets_, key, &Open::key);
            kept != outlets_.end()) {
            kept->what = route.publish;
            continue;
        }
        auto outlet = Outlet::open(element_, route, settings.streamId.valueOr(defaultStream_),
                                   settings, warn_);
        const std::lock_guard adding(mutex_);
        outlet->setInterrupted(interrupted_);
        /* Files come first, so that they are whole even if a broker then fails a job. */
        outlets_.insert(route.broker ? outlets_.end() : outlets_.begin(),
                        {std::move(key), route.publish, std::move(outlet)});
    }
    applied_ = settings;
}

/* Some sources are linked only once the stream runs, so this waits for a frame or the end. */
void Publisher::begin()
{
    if (!hadFrame_)
        stream_.live = hasLiveSource(sink_.get());
    for (Open &one : outlets_) {
        if (!std::exchange(one.begun, true))
            one.outlet->begin(stream_);
    }
}

FrameIdentity Publisher::identify(const PostprocessSettings &settings, GstBuffer *frame,
                                  uint64_t number)
{
    open(settings);
    begin();
    hadFrame_ = true;
    FrameIdentity identity = {settings.streamId.valueOr(defaultStream_),
                              number,
                              std::nullopt,
                              stream_.live == true ? captureTime(element_, sink_.get(), frame)
                                                   : std::chrono::system_clock::now(),
                              *settings.tags,
                              pictureNameOf(frame).file};
    if (GST_BUFFER_PTS_IS_VALID(frame))
        identity.timestamp = std::chrono::nanoseconds(GST_BUFFER_PTS(frame));
    return identity;
}

void Publisher::publish(const PostprocessSettings &settings, const FrameResults &results)
{
    if (*settings.postMessages)
        bus_->publish(*settings.publish, results);
    for (const Open &one : outlets_)
        one.outlet->publish(one.what, results);
}

/* One that fails must not cut the others short. */
void Publisher::drain()
{
    begin();
    std::exception_ptr failure;
    for (const Open &one : outlets_) {
        try {
            one.outlet->drain();
        } catch (const Error &) {
            failure = failure ? failure : std::current_exception();
        }
    }
    if (failure)
        std::rethrow_exception(failure);
}

void Publisher::publishAnswers(const FrameResults &answers)
{
    const std::lock_guard lock(mutex_);
    for (const Open &one : outlets_)
        one.outlet->publishAnswers(answers);
}

void Publisher::reopen()
{
    const std::lock_guard lock(mutex_);
    for (const Open &one : outlets_)
        one.outlet->reopen();
}

void Publisher::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    interrupted_ = interrupted;
    for (const Open &one : outlets_)
        one.outlet->setInterrupted(interrupted);
}

void Publisher::addStats(GstStructure *stats) const
{
    OutletStats sums;
    const std::lock_guard lock(mutex_);
    for (const Open &one : outlets_)
        one.outlet->addStats(sums);
    sums.addTo(stats);
}

} // namespace nnpipe

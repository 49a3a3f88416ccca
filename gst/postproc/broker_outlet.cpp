#include "gst/postproc/broker_outlet.h"

#include "gst/elements.h"
#include "publish/broker_loader.h"
#include "publish/credentials.h"
#include "publish/json.h"

namespace nnpipe {

BrokerOutlet::BrokerOutlet(BrokerAddress address, const Route &route, const std::string &stream,
                           const PostprocessSettings &settings, const MessageCallback &warn)
    : Outlet(warn), name_(address.name())
{
    const Installation installed = installation();
    const Connect connect = loadBrokerModule(address.protocol, installed);
    Credentials credentials = readCredentials(route.credentials, address);
    /* With one id, a broker gives up a lost connection, and its will, before it takes the next. */
    credentials.clientId = route.clientId.empty() ? randomClientId() : route.clientId;
    credentials.availabilityTopic = address.statusTopicFor(stream) + "/availability";
    /* Whoever gives a certificate does not want the password sent in the clear. */
    address.secure |= credentials.asksForTls();

    RetainedSource retained;
    if (!route.homeAssistant.empty()) {
        device_ = std::make_shared<HomeAssistantDevice>(route.homeAssistant, stream,
                                                        address.statusTopicFor(stream));
        retained = std::bind_front(&HomeAssistantDevice::messages, device_);
    }
    publisher_ = std::make_unique<BrokerPublisher>(
        Outbox::Settings{std::move(address), stream, settings.spool.valueOr(installed.spool),
                         static_cast<size_t>(settings.spoolSize.valueOr(kDefaultSpoolSize)) << 20,
                         route.needsSpool},
        connect, std::move(credentials), warn, std::move(retained));
}

void BrokerOutlet::noteFrame(const FrameResults &results)
{
    if (device_)
        device_->noteFrame(results);
}

std::string BrokerOutlet::nextId()
{
    const std::lock_guard lock(mutex_);
    return ids_.next();
}

void BrokerOutlet::send(Publish what, const FrameResults &results)
{
    Message message = {toJson(results, {nextId(), what != Publish::Events}),
                       what != Publish::Frames || !results.events.empty()};
    if (stream_.live == true)
        publisher_->post(std::move(message));
    else
        publisher_->postOrWait(std::move(message), stream_.deliveryTimeout);
}

void BrokerOutlet::publishAnswers(const FrameResults &answers)
{
    publisher_->postAtOnce({toJson(answers, {nextId()}), true});
}

void BrokerOutlet::drain()
{
    if (stream_.live == true)
        publisher_->drain(kLongestDelivery);
    else
        publisher_->finish(stream_.deliveryTimeout);
}

void BrokerOutlet::addStats(OutletStats &stats) const
{
    const BrokerPublisher::Counters counters = publisher_->counters();
    stats.hasBroker = true;
    stats.connected &= counters.connected;
    stats.sent += counters.sent;
    stats.waiting += counters.waiting.total();
    stats.spooled += counters.spooled;
    stats.droppedFrames += counters.dropped.transient;
    stats.droppedEvents += counters.dropped.durable;
    if (!counters.trouble.empty())
        stats.brokerTroubles.push_back(fmt::format("{}: {}", name_, counters.trouble));
    else if (counters.rejection)
        stats.brokerTroubles.push_back(
            fmt::format("{}: the last message was refused, and dropped{}", name_,
                        counters.rejection->empty() ? "." : ", since " + *counters.rejection));
    else if (counters.rejected > counters.sent)
        stats.brokerTroubles.push_back(
            fmt::format("{}: most messages are refused, and dropped.", name_));
}

} // namespace nnpipe

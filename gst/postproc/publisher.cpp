#include "gst/postproc/publisher.h"

#include "gst/common/liveness.h"
#include "gst/elements.h"
#include "gst/meta/picture_meta.h"
#include "gst/postproc/shared_results.h"
#include "gst/source/upstream.h"
#include "publish/broker_loader.h"
#include "publish/credentials.h"
#include "publish/csv.h"
#include "publish/json.h"

namespace nnpipe {

/* The model's description, which is known from the first frame, may add to the properties. */
void Publisher::open(const PostprocessSettings &settings)
{
    const auto wanted =
        std::tie(*settings.results, settings.streamId ? *settings.streamId : defaultStream_,
                 *settings.credentials, *settings.clientId, *settings.spool, *settings.spoolSize);
    const bool stays = settings.results->empty() || wanted == route_ ||
                       (writer_ && writer_->destination() == *settings.results);
    if (frames_ == 0 || !stays)
        deliveryTimeout_ = std::chrono::round<std::chrono::milliseconds>(
            std::chrono::duration<float>(settings.deliveryTimeout.valueOr(kDefaultOutageTimeout)));
    if (stays)
        return;
    route_ = wanted;
    /* The old broker publisher has to let go of the spool first. */
    replace(nullptr, nullptr);
    if (BrokerAddress::isMeant(*settings.results))
        replace(nullptr, makeBroker(settings));
    else
        replace(std::make_unique<LineWriter>(*settings.results, warn_), nullptr);
    writerBegun_ = false;
}

/* Some sources are linked only once the stream runs, so this waits for a frame or the end. */
void Publisher::begin()
{
    if (frames_ == 0)
        live_ = hasLiveSource(sink_.get());
    if (!writer_ || std::exchange(writerBegun_, true))
        return;
    /* A camera that knows no frame rate gives no answer, and must not lose its file for that. */
    const bool appends = live_.value_or(true) || readsEndlessStream(element_) ||
                         sharesFileWithLiveStream(element_, writer_->destination());
    writer_->begin(appends ? LineWriter::Mode::Append : LineWriter::Mode::Afresh);
}

void Publisher::replace(std::unique_ptr<LineWriter> writer, std::unique_ptr<BrokerPublisher> broker)
{
    const std::lock_guard lock(mutex_);
    if (writer)
        writer->setInterrupted(interrupted_);
    if (broker)
        broker->setInterrupted(interrupted_);
    writer_.swap(writer);
    broker_.swap(broker);
}

std::unique_ptr<BrokerPublisher> Publisher::makeBroker(const PostprocessSettings &settings) const
{
    const Installation installed = installation();
    BrokerAddress broker = BrokerAddress::parse(*settings.results, settings.results.origin());
    const Connect connect = loadBrokerModule(broker.protocol, installed);
    Credentials credentials = readCredentials(*settings.credentials);
    credentials.clientId = *settings.clientId;
    /* Whoever gives a certificate does not want the password sent in the clear. */
    broker.secure |= credentials.asksForTls();
    return std::make_unique<BrokerPublisher>(
        Outbox::Settings{std::move(broker), settings.streamId.valueOr(defaultStream_),
                         settings.spool.valueOr(installed.spool),
                         static_cast<size_t>(settings.spoolSize.valueOr(kDefaultSpoolSize)) << 20,
                         settings.needsSpool()},
        connect, std::move(credentials), warn_);
}

FrameIdentity Publisher::identify(const PostprocessSettings &settings, GstBuffer *frame,
                                  uint64_t number)
{
    open(settings);
    begin();
    frames_++;
    FrameIdentity identity = {settings.streamId.valueOr(defaultStream_),
                              number,
                              std::nullopt,
                              live_ == true ? captureTime(element_, sink_.get(), frame)
                                            : std::chrono::system_clock::now(),
                              *settings.tags,
                              pictureNameOf(frame).file};
    if (GST_BUFFER_PTS_IS_VALID(frame))
        identity.timestamp = std::chrono::nanoseconds(GST_BUFFER_PTS(frame));
    return identity;
}

void Publisher::publish(const PostprocessSettings &settings, const FrameResults &results)
{
    if (writer_)
        writer_->check();
    if ((!writer_ && !broker_ && !*settings.postMessages) || !isWanted(*settings.publish, results))
        return;
    const std::optional<FrameResults> shortened = repeatedEmbeddings_.removeFrom(results);
    send(settings, shortened ? *shortened : results);
}

std::string Publisher::nextId()
{
    const std::lock_guard lock(mutex_);
    return ids_.next();
}

void Publisher::publishAnswers(const FrameResults &answers)
{
    const std::lock_guard lock(mutex_);
    if (writer_)
        writer_->writeAtOnce(isCsvName(writer_->destination()) ? eventsAsCsv(answers)
                                                               : toJson(answers));
    if (broker_)
        broker_->postAtOnce({toJson(answers, {ids_.next()}), true});
}

void Publisher::send(const PostprocessSettings &settings, const FrameResults &results)
{
    const Publish what = *settings.publish;
    const bool isCsv = writer_ && isCsvName(writer_->destination());
    if (isCsv)
        writeRows(what, results);
    if (isCsv && !*settings.postMessages)
        return;

    std::string line = toJson(results, {broker_ ? nextId() : "", what != Publish::Events});
    if (*settings.postMessages)
        gst_element_post_message(
            element_,
            gst_message_new_element(
                GST_OBJECT_CAST(element_),
                gst_structure_new("nnpipe-results", "json", G_TYPE_STRING, line.c_str(), nullptr)));
    const bool durable = what != Publish::Frames || !results.events.empty();
    if (writer_ && !isCsv)
        writer_->write(std::move(line));
    else if (broker_ && live_ == true)
        broker_->post({std::move(line), durable});
    else if (broker_)
        broker_->postOrWait({std::move(line), durable}, deliveryTimeout_);
}

void Publisher::writeRows(Publish what, const FrameResults &results)
{
    if (what != Publish::Events && !results.zoneCounts.empty() && results.code.empty() &&
        frames_ == 1)
        warn_(fmt::format("{} gets a row for each detection. For a row for each event at a zone or "
                          "line instead, set publish=events. JSON lines have both, and the counts.",
                          writer_->destination()));
    std::string rows = what == Publish::Events ? eventsAsCsv(results) : predictionsAsCsv(results);
    /* The user has written code for these events, and no warning could know of them ahead. */
    if (what != Publish::Events && !results.code.empty())
        rows += eventsAsCsv(results);
    if (!rows.empty())
        writer_->write(std::move(rows));
}

bool Publisher::isWanted(Publish what, const FrameResults &results)
{
    if (what == Publish::Events && results.zoneCounts.empty() && results.code.empty() &&
        frames_ == 1)
        warn_("publish=events sends nothing, since there are no zones or lines. Add some, or set "
              "publish=changes.");
    return what == Publish::Changes ? changes_.isChange(results)
                                    : what == Publish::Frames || !results.events.empty();
}

void Publisher::drain()
{
    begin();
    if (writer_)
        writer_->drain();
    if (broker_ && live_ == true)
        broker_->drain(kLongestDelivery);
    else if (broker_)
        broker_->finish(deliveryTimeout_);
}

void Publisher::reopen()
{
    const std::lock_guard lock(mutex_);
    if (writer_)
        writer_->reopen();
}

void Publisher::setInterrupted(bool interrupted)
{
    const std::lock_guard lock(mutex_);
    interrupted_ = interrupted;
    if (writer_)
        writer_->setInterrupted(interrupted);
    if (broker_)
        broker_->setInterrupted(interrupted);
}

void Publisher::addStats(GstStructure *stats) const
{
    const std::lock_guard lock(mutex_);
    if (writer_)
        gst_structure_set(stats, "lines-waiting", G_TYPE_UINT64, guint64{writer_->waiting()},
                          "lines-blocked", G_TYPE_BOOLEAN, gboolean{writer_->isBlocked()}, nullptr);
    if (!broker_)
        return;
    const BrokerPublisher::Counters counters = broker_->counters();
    gst_structure_set(stats, "broker-connected", G_TYPE_BOOLEAN, gboolean{counters.connected},
                      nullptr);
    for (const auto &[name, count] : {std::pair("broker-sent", counters.sent),
                                      {"broker-waiting", counters.waiting.total()},
                                      {"broker-spooled", counters.spooled},
                                      {"broker-dropped-frames", counters.dropped.transient},
                                      {"broker-dropped-events", counters.dropped.durable}})
        gst_structure_set(stats, name, G_TYPE_UINT64, guint64{count}, nullptr);
}

} // namespace nnpipe

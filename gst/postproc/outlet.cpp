#include "gst/postproc/outlet.h"

#include <utility>

#include "base/text.h"
#include "gst/common/handles.h"
#include "gst/postproc/broker_outlet.h"
#include "gst/postproc/file_outlet.h"
#include "publish/json.h"

namespace nnpipe {

namespace {

class BusOutlet final : public Outlet
{
public:
    BusOutlet(GstElement *element, const MessageCallback &warn) : Outlet(warn), element_(element) {}

private:
    void send(Publish what, const FrameResults &results) override
    {
        const std::string line = toJson(results, {.withPredictions = what != Publish::Events});
        gst_element_post_message(
            element_,
            gst_message_new_element(
                GST_OBJECT_CAST(element_),
                gst_structure_new("nnpipe-results", "json", G_TYPE_STRING, line.c_str(), nullptr)));
    }

    GstElement *element_;
};

} // namespace

void OutletStats::addTo(GstStructure *stats) const
{
    const auto setCount = [&](const char *name, uint64_t count) {
        gst_structure_set(stats, name, G_TYPE_UINT64, guint64{count}, nullptr);
    };
    const auto setText = [&](const char *name, const std::vector<std::string> &texts) {
        gst_structure_set(stats, name, G_TYPE_STRING,
                          StringPtr(g_utf8_make_valid(join(texts, "\n").c_str(), -1)).get(),
                          nullptr);
    };
    if (hasFile) {
        gst_structure_set(stats, "lines-blocked", G_TYPE_BOOLEAN, gboolean{linesBlocked}, nullptr);
        setCount("lines-waiting", linesWaiting);
        setCount("lines-dropped", linesDropped);
        setText("lines-trouble", fileTroubles);
    }
    if (!hasBroker)
        return;
    gst_structure_set(stats, "broker-connected", G_TYPE_BOOLEAN, gboolean{connected}, nullptr);
    setCount("broker-sent", sent);
    setCount("broker-waiting", waiting);
    setCount("broker-spooled", spooled);
    setCount("broker-dropped-frames", droppedFrames);
    setCount("broker-dropped-events", droppedEvents);
    setText("broker-trouble", brokerTroubles);
}

std::unique_ptr<Outlet> Outlet::open(GstElement *element, const Route &route,
                                     const std::string &stream, const PostprocessSettings &settings,
                                     const MessageCallback &warn)
{
    if (route.broker)
        return std::make_unique<BrokerOutlet>(*route.broker, route, stream, settings, warn);
    return std::make_unique<FileOutlet>(element, route.place, warn);
}

std::unique_ptr<Outlet> Outlet::onBus(GstElement *element, const MessageCallback &warn)
{
    return std::make_unique<BusOutlet>(element, warn);
}

void Outlet::publish(Publish what, const FrameResults &results)
{
    if (!std::exchange(hadFrame_, true) && what == Publish::Events && results.zoneCounts.empty() &&
        results.code.empty())
        warn_("publish=events sends nothing, since there are no zones or lines. Add some, or set "
              "publish=changes.");
    noteFrame(results);
    const bool wanted = what == Publish::Changes
                            ? changes_.isChange(results)
                            : what == Publish::Frames || !results.events.empty();
    if (!wanted)
        return;
    const std::optional<FrameResults> shortened = repeatedEmbeddings_.removeFrom(results);
    send(what, shortened ? *shortened : results);
}

} // namespace nnpipe

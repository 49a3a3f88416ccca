#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include <gst/gst.h>

#include "config/description.h"
#include "core/results.h"
#include "gst/common/handles.h"
#include "publish/broker_publisher.h"
#include "publish/change_detector.h"
#include "publish/line_writer.h"
#include "publish/repeated_embeddings.h"

namespace nnpipe {

/* Sends each frame's results where the settings say: to a file or a broker, and to the bus. */
class Publisher
{
public:
    /* `warn` may be called on any thread. */
    Publisher(GstElement *element, std::string defaultStream, MessageCallback warn)
        : element_(element), sink_(gst_element_get_static_pad(element, "sink")),
          defaultStream_(std::move(defaultStream)), warn_(std::move(warn))
    {
    }

    /* Opens what the settings name, if that is not open yet. A file keeps its content for now. */
    void open(const PostprocessSettings &settings);
    /* This comes first for each frame. */
    FrameIdentity identify(const PostprocessSettings &settings, GstBuffer *frame, uint64_t number);
    void publish(const PostprocessSettings &settings, const FrameResults &results);
    void drain();
    bool hasDestination() const { return writer_ || broker_; }
    /* False until the first frame. */
    bool isJob() const { return live_ == false; }

    /* The only methods that another thread than the streaming one may call. */
    void publishAnswers(const FrameResults &answers);
    void setInterrupted(bool interrupted);
    /* Later lines go to the file that has the name now, as after logrotate. */
    void reopen();
    void addStats(GstStructure *stats) const;

private:
    /* The destination, stream, credentials, client id, spool and its size. */
    using Route = std::tuple<std::string, std::string, std::string, std::string, std::string, int>;

    std::unique_ptr<BrokerPublisher> makeBroker(const PostprocessSettings &settings) const;
    void replace(std::unique_ptr<LineWriter> writer, std::unique_ptr<BrokerPublisher> broker);
    void begin();
    void send(const PostprocessSettings &settings, const FrameResults &results);
    std::string nextId();
    void writeRows(Publish what, const FrameResults &results);
    bool isWanted(Publish what, const FrameResults &results);

    GstElement *element_;
    const ObjectPtr<GstPad> sink_;
    const std::string defaultStream_;
    const MessageCallback warn_;
    /* Whether the source is live. It is asked at the first frame, and may not say. */
    std::optional<bool> live_;
    bool writerBegun_ = false;
    std::chrono::milliseconds deliveryTimeout_ = {};
    uint64_t frames_ = 0;
    ChangeDetector changes_;
    RepeatedEmbeddings repeatedEmbeddings_;
    /* What the writer or the broker publisher was made from. */
    Route route_;

    /* Guards the pointers against those methods. The streaming thread reads them freely. */
    mutable std::mutex mutex_;
    bool interrupted_ = false;
    IdSource ids_;
    std::unique_ptr<LineWriter> writer_;
    std::unique_ptr<BrokerPublisher> broker_;
};

} // namespace nnpipe

#pragma once

#include <mutex>

#include "gst/common/handles.h"
#include "gst/postproc/outlet.h"

namespace nnpipe {

/* Sends each frame's results where the settings say: to files, brokers, webhooks and the bus. */
class Publisher
{
public:
    /* `warn` may be called on any thread. */
    Publisher(GstElement *element, std::string defaultStream, MessageCallback warn)
        : element_(element), sink_(gst_element_get_static_pad(element, "sink")),
          defaultStream_(std::move(defaultStream)), warn_(std::move(warn)),
          bus_(Outlet::onBus(element, warn_))
    {
    }

    /* Opens what the settings name, if that is not open yet. A file keeps its content for now. */
    void open(const PostprocessSettings &settings);
    /* This comes first for each frame. */
    FrameIdentity identify(const PostprocessSettings &settings, GstBuffer *frame, uint64_t number);
    void publish(const PostprocessSettings &settings, const FrameResults &results);
    void drain();
    bool hasDestination() const { return !outlets_.empty(); }
    /* False until the first frame. */
    bool isJob() const { return stream_.live == false; }

    /* The only methods that another thread than the streaming one may call. */
    void publishAnswers(const FrameResults &answers);
    void setInterrupted(bool interrupted);
    /* Later lines go to the file that has the name now, as after logrotate. */
    void reopen();
    void addStats(GstStructure *stats) const;

private:
    struct Open {
        /* What the outlet was made from. */
        std::vector<std::string> key;
        Publish what = Publish::Frames;
        std::unique_ptr<Outlet> outlet;
        bool begun = false;
    };

    std::vector<std::string> keyOf(const Route &route, const PostprocessSettings &settings) const;
    void begin();

    GstElement *element_;
    const ObjectPtr<GstPad> sink_;
    const std::string defaultStream_;
    const MessageCallback warn_;
    const std::unique_ptr<Outlet> bus_;
    Outlet::Stream stream_;
    bool hadFrame_ = false;
    std::optional<PublishSettings> applied_;

    /* Guards the list against those methods. The streaming thread reads it freely. */
    mutable std::mutex mutex_;
    bool interrupted_ = false;
    std::vector<Open> outlets_;
};

} // namespace nnpipe

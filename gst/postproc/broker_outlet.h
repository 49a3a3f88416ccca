#pragma once

#include "gst/postproc/outlet.h"
#include "publish/broker_publisher.h"
#include "publish/home_assistant.h"

namespace nnpipe {

/* A broker or a webhook. A job waits for it, and a live stream never does. */
class BrokerOutlet final : public Outlet
{
public:
    BrokerOutlet(BrokerAddress address, const Route &route, const std::string &stream,
                 const PostprocessSettings &settings, const MessageCallback &warn);

    void begin(const Stream &stream) override { stream_ = stream; }
    void drain() override;
    void publishAnswers(const FrameResults &answers) override;
    void setInterrupted(bool interrupted) override { publisher_->setInterrupted(interrupted); }
    void addStats(OutletStats &stats) const override;

private:
    void noteFrame(const FrameResults &results) override;
    void send(Publish what, const FrameResults &results) override;
    std::string nextId();

    const std::string name_;
    Stream stream_;
    std::shared_ptr<HomeAssistantDevice> device_;
    std::unique_ptr<BrokerPublisher> publisher_;

    /* Guards ids_. */
    std::mutex mutex_;
    IdSource ids_;
};

} // namespace nnpipe
